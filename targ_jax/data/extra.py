"""Turns and replies that come without their dialogues, to train on beside a small split."""

import msgspec
from etils import epath

from targ_jax.data.files import PathLike, read_json_lines
from targ_jax.data.types import Dialogue, Example, Label, Turn
from targ_jax.errors import TargError

_SEEKING, _OTHER, _REPLIES = "*seeking-turns.jsonl", "*other-turns.jsonl", "*replies.jsonl"


class _Exchange(msgspec.Struct):
    turn: str
    grounding: str
    reply: str


def read_extra(folder: PathLike) -> tuple[Example, ...]:
    """Examples of one turn each. Those that have a reply carry its passage as text."""
    root = epath.Path(folder).expanduser()
    found: list[tuple[str, Label]] = []
    for pattern, seeks in ((_SEEKING, True), (_OTHER, False)):
        for path in sorted(root.glob(pattern)):
            found += [(turn, Label(seeks)) for _, turn in read_json_lines(path, str)]
    for path in sorted(root.glob(_REPLIES)):
        for number, one in read_json_lines(path, _Exchange):
            if not (one.grounding.strip() and one.reply.strip()):
                raise TargError(f"{path}, line {number}: its grounding or its reply is empty")
            found.append((one.turn, Label(True, reply=one.reply, passage=one.grounding)))
    if not found:
        raise TargError(f"{folder}: has nothing in files named {_SEEKING}, {_OTHER} or {_REPLIES}")
    return tuple(Example("", Dialogue((Turn("user", turn),)), label) for turn, label in found)
