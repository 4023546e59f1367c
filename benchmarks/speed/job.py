"""What the contenders share. Each runs in a process of its own, so that its memory is its own."""

import resource
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from targ_jax.data.types import Dialogue

T = TypeVar("T")

SINGLE_TURNS = 32
BULK_TURNS, BULK_ROUNDS = 96, 3  # after a round that warms up
TRAINING_STEPS = 12  # after one that warms up


class Case(msgspec.Struct):
    """A turn that seeks the knowledge, with what our selector made of it."""

    dialogue: Dialogue
    source: list[int]  # what the generator reads
    candidates: list[str]  # for a reranker


class Job(msgspec.Struct):
    """The model, the inputs, and a folder with `knowledge.jsonl` and the training batches."""

    config: str
    overrides: list[str]
    model: str
    folder: str
    random_weights: bool
    works: list[str]
    passages: int  # in the work of loading
    cases: list[Case] = []
    titles: list[str] = []  # of the passages, as the search reads them
    texts: list[str] = []  # each passage under its title
    reply_tokens: int = 0  # the mean of the references
    full_layers: tuple[int, int] = (0, 0)  # of the pretrained generator's encoder and decoder

    @property
    def knowledge(self) -> Path:
        return Path(self.folder) / "knowledge.jsonl"

    @property
    def search_encoder(self) -> str:
        return f"{self.model}/search_encoder"

    def batch_file(self, step: int) -> Path:
        return Path(self.folder) / f"batch{step}.safetensors"


class Facts(msgspec.Struct):
    device: str
    factoids: int
    peak: float  # operations a second in a large matrix product
    padding: float  # as a share of our training tokens
    operations: dict[str, float]  # that one item of each work needs


class Timing(msgspec.Struct):
    seconds: float  # the median, for one item
    warm_up_seconds: float
    gigabytes: float


def measure(
    work: Callable[[T], Any],
    items: Sequence[T],
    warm_up: Callable[[], Any],
    size: Callable[[T], int] = lambda _: 1,
    before: Callable[[T], Any] = lambda _: None,
) -> Timing:
    """Times `work` on each item, and divides by its `size`. `before` is not timed."""
    warm_up_seconds, seconds = _seconds(warm_up), []
    for item in items:
        before(item)
        seconds.append(_seconds(work, item) / size(item))
    return Timing(statistics.median(seconds), warm_up_seconds, peak_gigabytes())


def measure_bulk(work: Callable[[Sequence[Case]], Any], cases: Sequence[Case]) -> Timing:
    first, *rounds = (cases[n :: 1 + BULK_ROUNDS] for n in range(1 + BULK_ROUNDS))
    return measure(work, rounds, lambda: work(first), size=len)


def single_cases(job: Job) -> list[Case]:
    return job.cases[:: max(len(job.cases) // SINGLE_TURNS, 1)][:SINGLE_TURNS]


def peak_gigabytes(who: int = resource.RUSAGE_SELF) -> float:
    return resource.getrusage(who).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def _seconds(work: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started
