"""Dialogues in the usual chat form, a list of messages that each have a role and content."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from targ_jax.data.files import tidy
from targ_jax.data.types import Conditions, Dialogue, Speaker, Turn
from targ_jax.errors import TargError

Turns = str | Sequence[str | Turn | Mapping[str, Any]]

_USERS = "user customer client human visitor guest caller requester contact member enduser"
_ASSISTANTS = "assistant agent support staff operator advisor admin bot chatbot ai gpt model"
ROLES: dict[str, Speaker] = dict.fromkeys(_USERS.split(), "user")
ROLES |= dict.fromkeys(_ASSISTANTS.split(), "system")
_UNSPOKEN = ("system", "developer", "tool", "function")  # prompts and tools' results


class _Part(msgspec.Struct):
    text: str = ""
    refusal: str = ""


class Message(msgspec.Struct):
    role: str
    content: str | list[_Part] | msgspec.UnsetType | None = msgspec.UNSET
    grounding: str | list[str] | msgspec.UnsetType | None = msgspec.UNSET
    weight: float = 1  # 0 marks a reply that is not to be learnt
    tool_calls: Any = None
    function_call: Any = None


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
        message = as_message(item, "user" if (len(items) - index) % 2 else "assistant", place)
        if turn := as_turn(message, place):
            spoken.append(turn)
    if not spoken or not spoken[-1].text:
        raise TargError(
            "the dialogue's newest turn is empty" if spoken else "the dialogue is empty"
        )
    return Dialogue(tuple(turn for turn in spoken if turn.text), document, where)


def as_message(item: object, role_of_string: str, place: str) -> Message:
    if isinstance(item, str):
        return Message(role_of_string, item)
    if isinstance(item, Turn):
        return Message("assistant" if item.speaker == "system" else item.speaker, item.text)
    try:
        return msgspec.convert(item, Message)
    except msgspec.ValidationError as error:
        raise TargError(f"{place}: {error}") from error


def as_turn(message: Message, place: str) -> Turn | None:
    """None if nobody in the talk said it."""
    role, content = "".join(filter(str.isalpha, message.role.lower())), message.content or ""
    if role in _UNSPOKEN:
        return None
    if role not in ROLES:
        raise TargError(f"{place}: the role {message.role!r} is neither user nor assistant")
    if message.content is msgspec.UNSET and not (message.tool_calls or message.function_call):
        raise TargError(f"{place}: has no `content`")
    parts = [content] if isinstance(content, str) else [one.text or one.refusal for one in content]
    text = " ".join(filter(None, parts))
    text = text.encode(errors="replace").decode()  # tokenizers refuse half a surrogate pair
    return Turn(ROLES[role], tidy(text).strip())
