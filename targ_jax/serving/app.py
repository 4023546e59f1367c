"""The routes, and the guards in front of them."""

import asyncio
import base64
import contextlib
import functools
import hashlib
import logging
import queue
import re
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import prometheus_client
from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from targ_jax.data.files import parse_json
from targ_jax.data.types import Dialogue, Evidence, Reply
from targ_jax.errors import TargError
from targ_jax.responder import Responder
from targ_jax.serving import protocol
from targ_jax.serving.batching import Batcher
from targ_jax.serving.metrics import Metrics
from targ_jax.serving.settings import Settings, is_loopback
from targ_jax.serving.watching import Watcher

T = TypeVar("T")
Handler = Callable[[Request], Awaitable[Response]]

_OPEN_PATHS = ("/", "/health")  # they give none of the knowledge away
_THREADS_WITH_A_WRITER = 8

logger = logging.getLogger(__name__)


def make_app(bot: Responder, settings: Settings, watcher: Watcher | None = None) -> FastAPI:
    """An ASGI app that keeps nothing of one request for the next, but for bounded caches."""
    service = _Service(bot, settings, watcher)
    # The pages of API documentation would load scripts from elsewhere.
    app = FastAPI(lifespan=service.running, openapi_url=None)
    app.add_exception_handler(HTTPException, lambda _, error: _failure(error))
    for method, path, handler in (
        ("POST", "/v1/chat/completions", service.chat),
        ("GET", "/v1/models", service.models),
        ("POST", "/search", service.search),
        ("GET", "/health", service.health),
        ("GET", "/metrics", service.report),
        ("GET", "/", service.page),
    ):
        app.add_route(path, service.guarded(path, handler), [method])
    return app


class _Service:
    def __init__(self, bot: Responder, settings: Settings, watcher: Watcher | None) -> None:
        self._bot, self._settings, self._watcher = bot, settings, watcher
        self._metrics = Metrics()

    @contextlib.asynccontextmanager
    async def running(self, _: FastAPI) -> AsyncIterator[None]:
        threads, limit = _THREADS_WITH_A_WRITER if self._bot.writer else 1, self._settings.max_queue
        self._replies = Batcher(self._respond_all, limit, threads)
        self._searches = Batcher(self._search_all, limit)
        self._metrics.waiting.set_function(lambda: len(self._replies) + len(self._searches))
        self._metrics.factoids.set_function(lambda: len(self._bot.knowledge))
        reloading = asyncio.create_task(self._keep_reloading())
        yield
        reloading.cancel()
        self._replies.close()
        self._searches.close()

    def guarded(self, path: str, handler: Handler) -> Handler:
        async def handle(request: Request) -> Response:
            started = time.perf_counter()
            try:
                if path not in _OPEN_PATHS:
                    self._admit(request)
                response = await handler(request)
            except Exception as error:
                response = _failure(error)
            self._metrics.requests.labels(path, response.status_code).inc()
            self._metrics.seconds.labels(path).observe(time.perf_counter() - started)
            return response

        return handle

    async def chat(self, request: Request) -> Response:
        asked = await self._read(request, protocol.ChatRequest)
        reply = await asyncio.wrap_future(self._replies.submit(asked.dialogue(asked.messages)))
        self._metrics.replies.labels(reply.kind, str(reply.generated).lower()).inc()
        if asked.stream:
            return Response(b"".join(protocol.events(reply)), media_type="text/event-stream")
        return _json(protocol.completion(reply))

    async def search(self, request: Request) -> Response:
        asked = await self._read(request, protocol.SearchRequest)
        dialogue = asked.dialogue(asked.messages or asked.query or "")
        found = await asyncio.wrap_future(self._searches.submit((dialogue, asked.k)))
        return _json({"results": list(map(protocol.passage, found[: asked.k]))})

    async def models(self, _: Request) -> Response:
        return _json(protocol.models())

    async def health(self, _: Request) -> Response:
        return _json({"status": "ok"})

    async def report(self, _: Request) -> Response:
        text = prometheus_client.generate_latest(self._metrics.registry)
        return Response(text, media_type=prometheus_client.CONTENT_TYPE_LATEST)

    async def page(self, _: Request) -> Response:
        text, policy = _page()
        return Response(text, media_type="text/html", headers={"Content-Security-Policy": policy})

    def _respond_all(self, dialogues: Sequence[Dialogue]) -> list[Reply]:
        self._metrics.batches.observe(len(dialogues))
        return self._bot.respond_all(dialogues)

    def _search_all(self, asked: Sequence[tuple[Dialogue, int]]) -> list[list[Evidence]]:
        dialogues, counts = zip(*asked, strict=True)
        return self._bot.search_all(dialogues, max(counts))

    def _admit(self, request: Request) -> None:
        if key := self._settings.api_key:
            given = request.headers.get("authorization", "")[len("Bearer ") :]
            if not secrets.compare_digest(given.encode(), key.encode()):
                raise HTTPException(401, "send the API key as `Authorization: Bearer KEY`")
        # Any web page can point a name of its own at 127.0.0.1, and would then read the replies.
        elif not is_loopback(request.url.hostname or ""):
            raise HTTPException(403, "without an API key, the server answers only as localhost")

    async def _read(self, request: Request, shape: type[T]) -> T:
        limit, body = self._settings.max_body_bytes, bytearray()
        too_large = HTTPException(413, f"the request is over the limit of {limit:,} bytes")
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
        return parse_json(body.decode(), shape, "the request")

    async def _keep_reloading(self) -> None:
        while self._watcher:
            await asyncio.sleep(self._settings.reload_seconds)
            try:
                if await asyncio.to_thread(self._watcher.has_settled):
                    await asyncio.to_thread(self._bot.update)
                    self._metrics.reloads.labels("ok").inc()
            except Exception as error:
                logger.error("The old knowledge stays: %s", error)
                self._metrics.reloads.labels("failed").inc()


def _json(content: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(msgspec.json.encode(content), status, headers, "application/json")


def _failure(error: Exception) -> Response:
    headers: Any = None
    if isinstance(error, HTTPException):
        status, message, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, queue.Full):
        status, message, headers = 429, "too many requests are waiting", {"Retry-After": "1"}
    elif isinstance(error, TargError | UnicodeDecodeError | ClientDisconnect):
        status, message = 400, str(error)
    else:
        logger.error("A request failed", exc_info=error)
        status, message = 500, "the request failed; the server's log says why"
    return _json(protocol.error(status, message), status, headers)


@functools.cache
def _page() -> tuple[str, str]:
    """With a policy that lets only its own script and style run."""
    text, rules = Path(__file__).with_name("page.html").read_text(encoding="utf-8"), []
    for tag, code in re.findall(r"(?s)<(script|style)>(.*?)</\1>", text):
        digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
        rules.append(f"{tag}-src 'sha256-{digest}'")
    return text, "; ".join(["default-src 'none'", "connect-src 'self'", "img-src data:", *rules])
