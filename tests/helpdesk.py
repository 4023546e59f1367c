"""A small, model-written FAQ, and servers on loopback."""

import contextlib
import threading
import time

import uvicorn

from targ_jax.serving.server import reserve
from targ_jax.serving.settings import Settings

FAQ = """id,question,answer,url,plan,alternatives
pets,Are pets allowed?,Dogs cost 10 pounds.,https://example.org/pets,Pro,Can my dog come?
cars,Is there parking?,Parking is free.,https://example.org/cars,Basic,
tags,What is <b>bold</b>?,<img src=x onerror=alert(1)> stays text.,javascript:alert(1),Basic,
"""


def write_faq(folder, text=FAQ):
    (folder / "faq.csv").write_text(text)
    return folder / "faq.csv"


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextlib.contextmanager
def running(app):
    """Gives the address at which an ASGI app is served meanwhile."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="error"))
    with reserve(Settings(port=0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            wait_for(lambda: server.started)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
