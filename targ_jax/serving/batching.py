"""Answers together the requests that have arrived while the last ones were being answered."""

import contextlib
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Generic, TypeVar

Q = TypeVar("Q")
A = TypeVar("A")

MAX_BATCH = 32


class Batcher(Generic[Q, A]):
    """No request waits for others to come, so a lone one is as quick as it can be."""

    def __init__(
        self, answer: Callable[[Sequence[Q]], Sequence[A]], max_waiting: int, threads: int = 1
    ) -> None:
        self._answer = answer
        self._waiting: queue.Queue[tuple[Q, Future[A]] | None] = queue.Queue(max_waiting)
        self._threads = [threading.Thread(target=self._work, daemon=True) for _ in range(threads)]
        self._taking = threading.Lock()
        for thread in self._threads:
            thread.start()

    def __len__(self) -> int:
        return self._waiting.qsize()

    def submit(self, question: Q) -> Future[A]:
        """Raises `queue.Full` at once if too many are waiting."""
        future: Future[A] = Future()
        self._waiting.put_nowait((question, future))
        return future

    def close(self) -> None:
        """Returns when all that was submitted has been answered."""
        for _ in self._threads:
            self._waiting.put(None)
        for thread in self._threads:
            thread.join()

    def _work(self) -> None:
        closed = False
        while not closed:
            with self._taking, contextlib.suppress(queue.Empty):
                taken = [self._waiting.get()]
                while taken[-1] and len(taken) < MAX_BATCH:
                    taken.append(self._waiting.get_nowait())
            closed = not taken[-1]
            if wanted := [one for one in taken if one and one[1].set_running_or_notify_cancel()]:
                self._settle(wanted)

    def _settle(self, batch: Sequence[tuple[Q, Future[A]]]) -> None:
        """A batch that fails is halved until the request that is at fault fails alone."""
        try:
            answers = self._answer([question for question, _ in batch])
        except Exception as error:
            if len(batch) == 1:
                batch[0][1].set_exception(error)
            else:
                self._settle(batch[: len(batch) // 2])
                self._settle(batch[len(batch) // 2 :])
        else:
            for (_, future), answer in zip(batch, answers, strict=True):
                future.set_result(answer)
