import concurrent.futures
import signal
import threading

import openai
import pytest
import requests
from fastapi import FastAPI

from targ_jax.errors import TargError
from targ_jax.serving.app import make_app
from targ_jax.serving.settings import Settings
from targ_jax.serving.watching import Watcher
from tests.helpdesk import FAQ, running, wait_for, write_faq
from tests.runs import finish, start

PETS = [{"role": "user", "content": "Are pets allowed?"}]


def client(url, key="unused"):
    return openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0)


def ask(url, **fields):
    return requests.post(f"{url}/v1/chat/completions", json={"messages": PETS} | fields)


def answer(url):
    return ask(url).json()["choices"][0]["message"]["content"]


def test_openais_client_gets_cited_replies_streamed_or_not(bot):
    with running(make_app(bot, Settings())) as url, client(url) as api:
        (model,) = api.models.list()
        whole = api.chat.completions.create(model=model.id, messages=PETS, temperature=0)
        chunks = list(api.chat.completions.create(model=model.id, messages=PETS, stream=True))
        with pytest.raises(openai.BadRequestError, match="newest turn is empty"):
            api.chat.completions.create(model="", messages=[{"role": "user", "content": ""}])
    message = whole.choices[0].message
    streamed = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
    assert message.content == streamed == "Dogs cost 10 pounds."
    assert message.annotations[0].url_citation.url == "https://example.org/pets"
    assert whole.citations[0]["id"] == chunks[-1].citations[0]["id"] == "pets"


def test_search_health_and_metrics(bot):
    with running(make_app(bot, Settings())) as url:
        asked = {"query": "Are pets allowed?", "k": 5, "where": {"plan": "Basic"}}
        found = requests.post(f"{url}/search", json=asked).json()["results"]
        assert {one["id"] for one in found} == {"cars", "tags"}
        assert requests.get(f"{url}/health").json() == {"status": "ok"}
        counted = 'targ_requests_total{path="/search",status="200"} 1.0'
        assert counted in requests.get(f"{url}/metrics").text


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/search", b"{", 400),
        ("/search", b"\xff", 400),
        ("/search", b'{"query": "a", "filter": {}}', 400),
        ("/search", b'{"query": "a", "where": {"colour": "red"}}', 400),
        ("/v1/chat/completions", b'{"messages": []}', 400),
        ("/v1/chat/completions", b" " * 101, 413),
        ("/v1/chat/completions", iter([b" " * 60] * 2), 413),
        ("/v1/embeddings", b"{}", 404),
    ],
)
def test_a_bad_request_gets_an_error_in_openais_shape(bot, path, body, status):
    with running(make_app(bot, Settings(max_body_bytes=100))) as url:
        response = requests.post(url + path, body)
    assert response.status_code == status
    assert response.json()["error"]["message"]


def test_beyond_loopback_it_needs_a_key(bot):
    with pytest.raises(TargError, match="TARG_API_KEY"):
        Settings(host="0.0.0.0")
    with running(make_app(bot, Settings())) as url:
        assert requests.get(f"{url}/metrics", headers={"Host": "example.org"}).status_code == 403
    with running(make_app(bot, Settings(api_key="secret"))) as url:
        with pytest.raises(openai.AuthenticationError):
            client(url, "guess").models.list()
        assert client(url, "secret").models.list().data
        assert requests.get(f"{url}/health").ok


def test_requests_are_batched_a_bad_one_fails_alone_and_a_full_queue_refuses(bot, monkeypatch):
    sizes, may_answer, respond_all = [], threading.Event(), bot.respond_all

    def held(dialogues):
        sizes.append(len(dialogues))
        may_answer.wait(60)
        return respond_all(dialogues)

    monkeypatch.setattr(bot, "respond_all", held)
    app = make_app(bot, Settings(max_queue=3))
    with running(app) as url, concurrent.futures.ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(ask, url)]
        wait_for(lambda: sizes)
        futures += [pool.submit(ask, url, document=name) for name in ("", "absent.md", "")]
        wait_for(lambda: "targ_waiting_requests 3.0" in requests.get(f"{url}/metrics").text)
        assert ask(url).status_code == 429
        may_answer.set()
        assert [future.result().status_code for future in futures] == [200, 200, 400, 200]
    assert sizes[:2] == [1, 3]


def test_edited_files_are_reloaded_and_broken_ones_are_not(bot, tmp_path):
    with running(make_app(bot, Settings(reload_seconds=0.02), Watcher(bot.paths))) as url:
        write_faq(tmp_path, FAQ.replace("10 pounds", "12 pounds"))
        wait_for(lambda: answer(url) == "Dogs cost 12 pounds.")
        write_faq(tmp_path, 'question,answer\n"Unclosed')
        wait_for(lambda: 'result="failed"' in requests.get(f"{url}/metrics").text)
        assert answer(url) == "Dogs cost 12 pounds."


def test_on_sigterm_it_answers_what_it_has_and_ends_cleanly(tiny, tmp_path):
    reached, may_answer, slow = threading.Event(), threading.Event(), FastAPI()

    @slow.post("/chat/completions")
    def write():
        reached.set()
        may_answer.wait(60)
        return {"choices": [{"message": {"content": "Dogs cost £10."}}]}

    with running(slow) as writer, concurrent.futures.ThreadPoolExecutor() as pool:
        flags = [f"--knowledge={write_faq(tmp_path)}", "--port=0", f"--writer={writer}"]
        flags += [f"--encoder={tiny}/bert", f"--verifier={tiny}/verifier"]
        process = start("-m", "targ_jax.main", "serve", *flags)
        url = next(line for line in process.stderr if "Serving on" in line).split()[-1]
        reply = pool.submit(answer, url)
        assert reached.wait(60)
        process.send_signal(signal.SIGTERM)
        threading.Timer(0.5, may_answer.set).start()
        finish(process)
    assert reply.result() == "Dogs cost £10."
