"""A language model behind OpenAI's chat completions API, as a writer of replies."""

import dataclasses
import os
from collections.abc import Callable, Sequence

import msgspec

from targ_jax.data.types import Evidence
from targ_jax.errors import TargError

Message = dict[str, str]  # with `role` and `content`
Writer = Callable[[list[Message], Sequence[Evidence]], str]

KEY_VARIABLE = "TARG_WRITER_API_KEY"
_INSTRUCTIONS = (
    "You answer for a help desk. Reply to the user's last message in one to three sentences of "
    "plain text. Say only what the passage says, in words close to its own, and keep every figure, "
    "step and condition that bears on the question. Do not open with yes or no, and do not repeat "
    "the user's own figures.\n\nPassage:\n{passage}"
)
_MESSAGES_SENT = 7
_TRANSIENT = (408, 429, 500, 502, 503, 504)


class _Message(msgspec.Struct):
    content: str


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]


@dataclasses.dataclass(frozen=True)
class Endpoint:
    """Sends the newest turns and the first evidence to `url`, and nothing anywhere else.

    Attributes:
        url: As OpenAI's client takes it, such as "http://localhost:8080/v1".
        model: Left out of the request if empty, which suits a server that has only one.
        api_key: By default, the variable `TARG_WRITER_API_KEY`.
        timeout_seconds: To connect, and then to hear from it, in each attempt.
        retries: After a failed connection, a timeout, or a status that says to try again.
    """

    url: str
    model: str = ""
    api_key: str = dataclasses.field(default="", repr=False)
    timeout_seconds: float = 20
    retries: int = 2

    def __post_init__(self) -> None:
        if not self.url.startswith(("http://", "https://")):
            raise TargError(f"writer: {self.url!r} is neither a function nor an http(s) address")

    def __call__(self, messages: list[Message], evidence: Sequence[Evidence]) -> str:
        import requests
        from urllib3.util import Retry

        best = evidence[0]
        passage = "\n".join(filter(None, (best.topic, best.question, best.text)))
        system = {"role": "system", "content": _INSTRUCTIONS.format(passage=passage)}
        recent = messages[-_MESSAGES_SENT:]
        body = {"messages": [system, *recent]} | ({"model": self.model} if self.model else {})
        key = self.api_key or os.environ.get(KEY_VARIABLE)
        retry = Retry(
            self.retries,
            allowed_methods=None,
            status_forcelist=_TRANSIENT,
            backoff_factor=0.5,
            respect_retry_after_header=False,  # which could hold a user's turn for minutes
        )
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
            response = session.post(
                self.url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions",
                json=body,
                headers={"Authorization": f"Bearer {key}"} if key else {},
                timeout=self.timeout_seconds,
                allow_redirects=False,
            )
        if response.status_code != 200:
            raise TargError(f"writer: got status {response.status_code}")
        choice = msgspec.json.decode(response.content, type=_Completion).choices[0]
        return "" if choice.finish_reason == "length" else choice.message.content
