"""Requests and responses, in the shapes of OpenAI's chat completions API where it has one."""

import time
import uuid
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec

from targ_jax.data.messages import as_dialogue
from targ_jax.data.types import Dialogue, Evidence, Reply
from targ_jax.errors import TargError
from targ_jax.retrieval.filters import as_conditions

MODEL = "targ"
MAX_RESULTS = 100
_ERROR_TYPES = {401: "authentication_error", 429: "rate_limit_error", 500: "server_error"}

Json = dict[str, Any]


class _Bounded(msgspec.Struct, kw_only=True):
    where: dict[str, Any] | None = None
    document: str = ""

    def dialogue(self, turns: Any) -> Dialogue:
        return as_dialogue(turns, self.document, as_conditions(self.where))


class ChatRequest(_Bounded):
    """Settings of sampling are accepted and ignored."""

    messages: list[Json]
    stream: bool | None = False
    n: Annotated[int, msgspec.Meta(ge=1, le=1)] | None = 1


class SearchRequest(_Bounded, forbid_unknown_fields=True):
    """A misspelt `where` would let everything through, so no unknown field is allowed."""

    query: str | None = None
    messages: list[str | Json] | None = None
    k: Annotated[int, msgspec.Meta(ge=1, le=MAX_RESULTS)] = 10

    def __post_init__(self) -> None:
        if (self.query is None) == (self.messages is None):
            raise TargError("the request: give either `query` or `messages`")


def passage(evidence: Evidence) -> Json:
    fields = msgspec.to_builtins(evidence)
    del fields["span"]  # which means nothing once the knowledge has been reloaded
    return fields


def completion(reply: Reply) -> Json:
    message = {"role": "assistant", "content": reply.text, "annotations": _annotations(reply)}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return _envelope("chat.completion") | {"choices": [choice]} | _findings(reply)


def events(reply: Reply) -> Iterator[bytes]:
    """The same as a stream. No word is sent before the whole reply has been verified."""
    envelope = _envelope("chat.completion.chunk")
    for delta, reason, rest in (
        ({"role": "assistant", "content": ""}, None, {}),
        ({"content": reply.text, "annotations": _annotations(reply)}, None, {}),
        ({}, "stop", _findings(reply)),
    ):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        yield b"data: %b\n\n" % msgspec.json.encode(envelope | {"choices": [choice]} | rest)
    yield b"data: [DONE]\n\n"


def models() -> Json:
    return {
        "object": "list",
        "data": [{"id": MODEL, "object": "model", "created": 0, "owned_by": "targ-jax"}],
    }


def error(status: int, message: str) -> Json:
    kind = _ERROR_TYPES.get(status, "invalid_request_error")
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def _envelope(kind: str) -> Json:
    name = f"chatcmpl-{uuid.uuid4().hex}"
    return {"id": name, "object": kind, "created": int(time.time()), "model": MODEL}


def _annotations(reply: Reply) -> list[Json]:
    if not (reply.grounded and (cited := reply.evidence[0]).url):
        return []
    link = {"url": cited.url, "title": cited.question or cited.topic}
    extent = {"start_index": 0, "end_index": len(reply.text)}
    return [{"type": "url_citation", "url_citation": link | extent}]


def _findings(reply: Reply) -> Json:
    """What that API has no field for."""
    return {
        "kind": reply.kind,
        "confidence": reply.confidence,
        "generated": reply.generated,
        "citations": [passage(reply.evidence[0])] if reply.grounded else [],
        "attention": reply.attention,
    }
