"""SIGTERM and Ctrl-C as requests, which are met where stopping loses nothing."""

import contextlib
import signal
import threading
from collections.abc import Iterator

import jax
import numpy as np
from jax.experimental import multihost_utils


class Stop(threading.Event):
    def __call__(self, *_: object) -> None:
        self.set()

    def is_agreed(self, may_wait: bool = True) -> bool:
        """Whether any host was asked. Several hosts confer only where they wait anyway."""
        if jax.process_count() == 1:
            return self.is_set()
        return may_wait and bool(multihost_utils.process_allgather(np.array(self.is_set())).any())


@contextlib.contextmanager
def stop_requests() -> Iterator[Stop]:
    """An inner block shares an outer one's, and so learns of a signal that came before it."""
    outer = signal.getsignal(signal.SIGTERM)
    stop = outer if isinstance(outer, Stop) else Stop()
    main = threading.current_thread() is threading.main_thread()  # only it may handle signals
    numbers = (signal.SIGTERM, signal.SIGINT) if main else ()
    handlers = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
