"""Dialogues in the usual chat form, a list of messages that each have a role and content."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from targ_jax.data.files import PathLike, read_json_lines, tidy
from targ_jax.data.grounding import Passages
from targ_jax.data.types import Conditions, Dialogue, Example, Knowledge, Label, Span, Speaker, Turn
from targ_jax.errors import TargError

MAX_MESSAGES = 2_000  # in a dialogue to train on, whose examples each hold all the earlier turns

Turns = str | Sequence[str | Turn | Mapping[str, Any]]

_SPEAKERS: dict[str, Speaker] = {"user": "user", "assistant": "system"}
_UNSPOKEN = (
    "system",
    "developer",
    "tool",
    "function",
)  # prompts and tool results are no part of the talk


class _Part(msgspec.Struct):
    text: str = ""
    refusal: str = ""


class _Message(msgspec.Struct):
    role: str
    content: str | list[_Part] | msgspec.UnsetType | None = msgspec.UNSET
    grounding: str | list[str] | msgspec.UnsetType | None = msgspec.UNSET
    weight: float = 1  # 0 marks a reply that is not to be learnt
    tool_calls: Any = None
    function_call: Any = None


class _Conversation(msgspec.Struct):
    messages: list[_Message]


def as_dialogue(turns: Turns | Dialogue, document: str = "", where: Conditions = ()) -> Dialogue:
    """A dialogue from one question, or from a list of turns, oldest first.

    A turn is a `Turn`, a message with `role` and `content`, or a string. Strings alternate between
    the speakers, the last being the user's.
    """
    if isinstance(turns, Dialogue):
        return Dialogue(turns.turns, document or turns.document, turns.where + where)
    items = [turns] if isinstance(turns, str | Turn | Mapping) else turns
    if not isinstance(items, Sequence):
        raise TargError(f"the dialogue must be a string or a list, not {type(turns).__name__}")
    spoken = []
    for index, item in enumerate(items):
        place = f"the dialogue, turn {index + 1}"
        message = _as_message(item, "user" if (len(items) - index) % 2 else "assistant", place)
        if turn := _turn(message, place):
            spoken.append(turn)
    if not spoken or not spoken[-1].text:
        raise TargError(
            "the dialogue's newest turn is empty" if spoken else "the dialogue is empty"
        )
    return Dialogue(tuple(turn for turn in spoken if turn.text), document, where)


def read_dialogues(path: PathLike, knowledge: Knowledge) -> tuple[Example, ...]:
    """From JSON Lines of `{"messages": [...]}`, an example for each reply of the assistant."""
    passages = Passages(knowledge)
    examples: list[Example] = []
    for line, conversation in read_json_lines(path, _Conversation):
        place = f"{path}, line {line}"
        if not 0 < len(conversation.messages) <= MAX_MESSAGES:
            raise TargError(f"{place}: a dialogue needs from 1 to {MAX_MESSAGES:,} messages")
        examples += _examples(conversation.messages, passages, line, place)
    if not examples:
        raise TargError(f"{path}: holds no assistant message that follows another turn")
    return tuple(examples)


def _as_message(item: object, role_of_string: str, place: str) -> _Message:
    if isinstance(item, str):
        return _Message(role_of_string, item)
    if isinstance(item, Turn):
        return _Message("assistant" if item.speaker == "system" else item.speaker, item.text)
    try:
        return msgspec.convert(item, _Message)
    except msgspec.ValidationError as error:
        raise TargError(f"{place}: {error}") from error


def _turn(message: _Message, place: str) -> Turn | None:
    role, content = message.role.lower(), message.content or ""
    if role in _UNSPOKEN:
        return None
    if role not in _SPEAKERS:
        raise TargError(f"{place}: the role {message.role!r} is neither user nor assistant")
    if message.content is msgspec.UNSET and not (message.tool_calls or message.function_call):
        raise TargError(f"{place}: has no `content`")
    parts = [content] if isinstance(content, str) else [one.text or one.refusal for one in content]
    text = " ".join(filter(None, parts))
    text = text.encode(errors="replace").decode()  # tokenizers refuse half a surrogate pair
    return Turn(_SPEAKERS[role], tidy(text).strip())


def _examples(
    messages: list[_Message], passages: Passages, line: int, at: str
) -> Iterator[Example]:
    turns: list[Turn] = []
    history: list[Span | None] = []
    for number, message in enumerate(messages, start=1):
        place = f"{at}, message {number}"
        turn, grounding = _turn(message, place), message.grounding
        cited = [grounding] if isinstance(grounding, str) else grounding or []
        spans: list[Span | None] = [passages.find(one, place) for one in cited] or [None]
        span = spans[0]
        if span and not (turn and turn.text and turn.speaker == "system"):
            raise TargError(f"{place}: only an assistant's reply can have a grounding")
        if not (turn and turn.text):
            continue
        if turns and turn.speaker == "system":
            if turns[-1].speaker == "user":
                history[-1] = span  # a question is about whatever answers it
            labels = [Label(True, one, turn.text, tuple(history)) for one in spans]
            for label in [Label(False)] if grounding in (None, []) else labels:
                if message.weight:
                    yield Example(f"{line}_{number}", Dialogue(tuple(turns)), label)
        turns.append(turn)
        history.append(span)
