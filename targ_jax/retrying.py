"""Tries a download again, a few times, unless the server has refused it for good."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

PAUSES_SECONDS = (0.5, 2.0)


def retried(download: Callable[[], T]) -> T:
    for pause in PAUSES_SECONDS:
        try:
            return download()
        except Exception as error:  # the HTTP clients' errors share no narrower base
            status = getattr(getattr(error, "response", None), "status_code", 500)
            if status < 500 and status not in (408, 429):
                raise
            time.sleep(pause)
    return download()
