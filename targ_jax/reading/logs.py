"""Conversations to train on, as help desks and chat APIs export them."""

import contextlib
import datetime
from collections.abc import Iterator, Sequence
from typing import Any

from targ_jax.data.files import PathLike
from targ_jax.data.grounding import Passages
from targ_jax.data.messages import ROLES, Message, as_message, as_turn
from targ_jax.data.types import Dialogue, Example, Knowledge, Label, Span, Turn
from targ_jax.errors import Faults, TargError
from targ_jax.reading.columns import plain_names
from targ_jax.reading.records import read_records

MAX_MESSAGES = 2_000  # in a dialogue, whose examples each hold all the earlier turns

# The usual names of each field, as `plain_names` gives them. The first that a record has is used.
_THREADS = ("conversation", "dialogue", "dialog", "ticket", "chat", "session", "thread", "case")
_THREAD = (*(name + end for end in (" id", "id", "") for name in _THREADS), "id")
_LIST = ("message", "turn", "transcript", *_THREADS)
_ROLE = ("role", "author type", "sender type", "speaker", "from", "sender", "author")
_TEXT = ("content", "text", "message", "body", "utterance", "value")
_TIME = ("timestamp", "created at", "sent at", "time", "date")
_ASKED = ("question", *(role for role, speaker in ROLES.items() if speaker == "user"))
_REPLIED = ("answer", "reply", "response", *(role for role in ROLES if ROLES[role] == "system"))
_WANTED = "`role` and `text`, or `question` and `answer`"

Fields = dict[str, Any]
Placed = list[tuple[str, Fields]]


def read_dialogues(
    path: PathLike, knowledge: Knowledge, encoding: str = "UTF-8"
) -> tuple[Example, ...]:
    """An example for each reply of the assistant. Every bad message is reported at once."""
    passages = Passages(knowledge)
    examples: list[Example] = []
    with Faults() as faults:
        for name, messages in _conversations(path, encoding, faults).items():
            if len(messages) > MAX_MESSAGES:
                raise TargError(f"{path}, {messages[0][0]}: has over {MAX_MESSAGES:,} messages")
            said = []
            for place, fields in _in_order(messages):
                with faults.noting():
                    said.append(_said(fields, passages, f"{path}, {place}"))
            examples += _examples(name, said)
    if not examples:
        raise TargError(f"{path}: holds no assistant message that follows another turn")
    return tuple(examples)


def _conversations(path: PathLike, encoding: str, faults: Faults) -> dict[str, Placed]:
    """A record is a whole conversation, one message, or a question and its answer."""
    found: dict[str, Placed] = {}
    for place, fields in read_records(path, _is_header, _WANTED, encoding):
        thread, listed = _first(fields, _THREAD), _first(fields, _LIST)
        with faults.noting(f"{path}, {place}: "):
            if isinstance(listed, list) and _first(fields, _ROLE) is None:
                if not (listed and all(isinstance(one, dict) for one in listed)):
                    raise TargError("a dialogue needs messages, each with a role and a text")
                named = (
                    dict(zip(plain_names([*one]), one.values(), strict=True)) for one in listed
                )
                found[place] = [(f"{place}, message {n}", x) for n, x in enumerate(named, start=1)]
            elif _first(fields, _ROLE) is not None:
                if thread in (None, ""):
                    raise TargError("has no `conversation_id` to say which messages go together")
                found.setdefault(str(thread), []).append((place, fields))
            elif _is_header(list(fields)):
                asked = {"role": "user", "content": _first(fields, _ASKED), "grounding": None}
                replied = {"role": "assistant", "content": _first(fields, _REPLIED)}
                exchange = [(place, fields | asked), (place, fields | replied)]
                found.setdefault(str(thread or place), []).extend(exchange)
            else:
                raise TargError(f"has neither `messages`, {_WANTED}")
    return found


def _is_header(names: Sequence[str]) -> bool:
    pairs = (_ROLE, _TEXT), (_ASKED, _REPLIED)
    return any(all(set(usual) & set(names) for usual in pair) for pair in pairs)


def _first(fields: Fields, names: Sequence[str]) -> Any:
    return next((fields[name] for name in names if name in fields), None)


def _in_order(messages: Placed) -> Placed:
    """Some exports list the newest first. Only ISO times are read, as 01/02 is ambiguous."""
    with contextlib.suppress(TypeError, ValueError):
        return sorted(messages, key=lambda x: datetime.datetime.fromisoformat(_first(x[1], _TIME)))
    return messages


def _said(fields: Fields, passages: Passages, at: str) -> tuple[Message, Turn | None, list[Span]]:
    given = {"role": _first(fields, _ROLE)}
    given |= {"content": _first(fields, _TEXT)} if fields.keys() & _TEXT else {}
    for name, plain in (("tool_calls", "tool call"), ("function_call", "function call")):
        given[name] = fields.get(plain)
    given |= {name: fields[name] for name in ("grounding", "weight") if fields.get(name, "") != ""}
    message = as_message(given, "", at)
    turn, grounding = as_turn(message, at), message.grounding
    cited = [grounding] if isinstance(grounding, str) else grounding or []
    if cited and not (turn and turn.text and turn.speaker == "system"):
        raise TargError(f"{at}: only an assistant's reply can have a grounding")
    return message, turn, [passages.find(one, at) for one in cited]


def _examples(
    name: str, said: Sequence[tuple[Message, Turn | None, list[Span]]]
) -> Iterator[Example]:
    turns: list[Turn] = []
    history: list[Span | None] = []
    for number, (message, turn, cited) in enumerate(said, start=1):
        if not (turn and turn.text):
            continue
        spans: Sequence[Span | None] = cited or [None]
        if turns and turn.speaker == "system":
            if turns[-1].speaker == "user":
                history[-1] = spans[0]  # a question is about whatever answers it
            labels = [Label(True, span, turn.text, tuple(history)) for span in spans]
            for label in [Label(False)] if message.grounding in (None, []) else labels:
                if message.weight:
                    yield Example(f"{name}, message {number}", Dialogue(tuple(turns)), label)
        turns.append(turn)
        history.append(spans[0])
