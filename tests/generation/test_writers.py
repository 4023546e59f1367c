import time

import pytest
from fastapi import FastAPI, Request, Response

from targ_jax import Endpoint, Targ, TargError
from tests.helpdesk import running, write_faq

QUOTATION = "Dogs cost 10 pounds."


@pytest.fixture
def reply_by(tiny_defaults, tmp_path):
    faq = write_faq(tmp_path)
    return lambda writer: Targ.load(knowledge=faq, writer=writer).respond("Are pets allowed?")


def test_a_function_is_given_the_messages_and_evidence(reply_by):
    given = []
    reply = reply_by(lambda *arguments: given.extend(arguments) or "Dogs cost £10.")
    assert (reply.text, reply.generated) == ("Dogs cost £10.", True)
    assert given == [[{"role": "user", "content": "Are pets allowed?"}], reply.evidence]


@pytest.mark.parametrize("write", [lambda *_: "Dogs cost £12.", lambda *_: None, lambda *_: 1 / 0])
def test_a_false_or_failed_reply_gives_way_to_the_quotation(reply_by, write):
    reply = reply_by(write)
    assert (reply.text, reply.generated) == (QUOTATION, False)


@pytest.mark.parametrize(
    ("statuses", "attempts", "text"),
    [
        ([200], 1, "Dogs cost £10."),
        ([503, 200], 2, "Dogs cost £10."),
        ([503, 429, 200], 2, QUOTATION),
        ([401, 200], 1, QUOTATION),
        ([307, 200], 1, QUOTATION),
    ],
)
def test_an_endpoint_is_retried_within_bounds(reply_by, statuses, attempts, text):
    app, seen = FastAPI(), []

    @app.post("/v1/chat/completions")
    async def complete(request: Request, response: Response):
        seen.append((request.headers["authorization"], await request.json()))
        response.status_code = statuses[len(seen) - 1]
        response.headers["Location"] = "/v1/chat/completions"
        return {"choices": [{"message": {"content": "Dogs cost £10."}}]}

    with running(app) as url:
        assert reply_by(Endpoint(f"{url}/v1", "small", "key", retries=1)).text == text
    assert len(seen) == attempts
    key, body = seen[0]
    assert (key, body["model"]) == ("Bearer key", "small")
    assert QUOTATION in body["messages"][0]["content"]


def test_a_silent_endpoint_times_out(reply_by):
    app = FastAPI()
    late = {"choices": [{"message": {"content": "Dogs cost £10."}}]}
    app.post("/chat/completions")(lambda: time.sleep(1) or late)
    with running(app) as url:
        assert reply_by(Endpoint(url, timeout_seconds=0.1, retries=0)).text == QUOTATION


def test_a_writer_must_be_a_function_or_an_address(reply_by):
    with pytest.raises(TargError, match="neither a function nor"):
        reply_by("gpt")
