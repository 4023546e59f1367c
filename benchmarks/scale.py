"""Times loading and answering as the knowledge grows, and as a dialogue does."""

import argparse
import contextlib
import dataclasses
import itertools
import random
import statistics
import time
from collections.abc import Iterator, Sequence
from typing import Any
from unittest import mock

import numpy as np

from benchmarks.common import own_cache
from benchmarks.speed.job import peak_gigabytes
from targ_jax import Targ
from targ_jax.data.types import Factoid, Knowledge
from targ_jax.encoding.packing import Tokens
from targ_jax.jax_encoder import JaxEncoder
from targ_jax.reading.knowledge import read_knowledge
from targ_jax.report.tables import markdown

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_TURNS, _DIALOGUES = 51, 6
_MANY = 1024


def enlarged(knowledge: Knowledge, count: int) -> Knowledge:
    """The FAQs, then copies about entities of made-up names, each with an answer of its own."""

    def copy(faq: Factoid, number: int) -> Factoid:
        rng = random.Random(f"{number} {faq.topic}")
        name = " ".join("".join(rng.choices(_SYLLABLES, k=3)).title() for _ in range(2))
        question, text = (old.replace(faq.name or name, name) for old in (faq.question, faq.text))
        topic = f"{faq.kind}: {name}"
        return dataclasses.replace(
            faq, text=f"{text} {number}", question=question, name=name, topic=topic
        )

    copies = (copy(faq, number) for number in itertools.count() for faq in knowledge)
    return tuple(itertools.islice(itertools.chain(knowledge, copies), count))


def turn_milliseconds(bot: Targ, seed: int) -> list[float]:
    """The time of each turn in a long dialogue that asks the knowledge's questions or titles."""
    turns, times = [], []
    for faq in random.Random(seed).choices(bot.knowledge, k=_TURNS):
        turns.append(faq.question or faq.topic)
        started = time.perf_counter()
        turns.append(bot.respond(turns).text)
        times.append(1000 * (time.perf_counter() - started))
    return times


def update_milliseconds(bot: Targ, version: int) -> float:
    """From the call to the new knowledge's taking effect, with one answer changed."""
    first, *rest = bot.knowledge
    edited = [dataclasses.replace(first, text=f"It changed {version} times."), *rest]
    started = time.perf_counter()
    bot.update(edited)
    return 1000 * (time.perf_counter() - started)


@contextlib.contextmanager
def random_passages() -> Iterator[None]:
    """Spares a large knowledge the encoder's arithmetic. Turns are encoded as usual."""
    real, draws = JaxEncoder.run, np.random.default_rng(0)

    def run(encoder: JaxEncoder, sequences: Sequence[Tokens], are_turns: bool = False) -> Any:
        if are_turns or len(sequences) < _MANY:
            return real(encoder, sequences, are_turns)
        states = draws.standard_normal((_MANY, encoder.width), "f4") / encoder.width**0.5
        return ((n, states[n % _MANY], states[: len(own)]) for n, own in enumerate(sequences))

    with mock.patch.object(JaxEncoder, "run", run):
        yield


def figures(model: str | None, knowledge: Knowledge) -> dict[str, float]:
    found = {}
    for cache in ("Empty", "Full"):
        bot = None  # so that two are not in memory at once
        started = time.perf_counter()
        bot = Targ.load(model, knowledge, generate=False)
        bot.respond("Is there parking?")
        found[f"{cache} cache, s"] = time.perf_counter() - started
    assert bot
    bot.warm_up()
    times = [turn_milliseconds(bot, seed) for seed in range(_DIALOGUES)]
    for name, start in (("5th", 2), ("50th", 46)):
        found[f"{name} turn, ms"] = statistics.median(t for own in times for t in own[start:][:5])
    found["Update, ms"] = statistics.median(update_milliseconds(bot, n) for n in range(3))
    return found | {"Peak GB": peak_gigabytes()}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="without one, the search alone is timed")
    parser.add_argument("--knowledge", required=True, help="cut or copied to each size")
    parser.add_argument("--factoids", nargs="+", type=int, default=[12_000, 120_000])
    parser.add_argument("--random_passages", action="store_true", help="does not encode them")
    arguments = parser.parse_args(argv)

    rows, given = [], read_knowledge(arguments.knowledge)
    with own_cache(), random_passages() if arguments.random_passages else contextlib.nullcontext():
        for count in sorted(arguments.factoids):
            found = figures(arguments.model, enlarged(given, count))
            rows.append([f"{count:,}", *(f"{x:.1f}" for x in found.values())])
    print(markdown(["Factoids", *found], rows))


if __name__ == "__main__":
    main()
