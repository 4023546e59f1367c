"""Runs the app until it is told to stop."""

import logging
import signal
import socket

import uvicorn
from fastapi import FastAPI

from targ_jax.errors import TargError
from targ_jax.serving.settings import Settings

_DRAIN_SECONDS = 25  # Kubernetes waits for 30


def reserve(settings: Settings) -> socket.socket:
    """Takes the port before the long load. Connections are refused until `serve` is called."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            settings.host, settings.port, type=socket.SOCK_STREAM
        )[0]
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        place = f"{settings.host}, port {settings.port}"
        raise TargError(f"cannot listen on {place}: {error.strerror}") from error
    return listener


def serve(app: FastAPI, listener: socket.socket) -> None:
    """On SIGTERM it takes no more connections, answers the requests that it has, and returns."""
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_DRAIN_SECONDS)
    server = uvicorn.Server(config)
    # Having drained, uvicorn raises the signal again, to whatever handled it before.
    signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
    listener.listen(config.backlog)
    host, port, *_ = listener.getsockname()
    logging.getLogger(__name__).info(
        "Serving on http://%s:%d", f"[{host}]" if ":" in host else host, port
    )
    server.run([listener])
