"""Times loading and answering as the knowledge grows, and as a dialogue does."""

import argparse
import dataclasses
import itertools
import random
import statistics
import time
from collections.abc import Sequence

from benchmarks.common import own_cache
from benchmarks.speed.job import peak_gigabytes
from targ_jax import Targ
from targ_jax.data.types import Factoid, Knowledge
from targ_jax.reading.knowledge import read_knowledge
from targ_jax.report.tables import markdown

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_TURNS, _DIALOGUES = 51, 6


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


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="without one, the search alone is timed")
    parser.add_argument("--knowledge", required=True, help="cut or copied to each size")
    parser.add_argument("--factoids", nargs="+", type=int, default=[12_000, 120_000])
    arguments = parser.parse_args(argv)

    rows = []
    with own_cache():
        for count in sorted(arguments.factoids):
            knowledge = enlarged(read_knowledge(arguments.knowledge), count)
            started = time.perf_counter()
            bot = Targ.load(arguments.model, knowledge, generate=False)
            loading = time.perf_counter() - started
            bot.warm_up()
            times = [turn_milliseconds(bot, seed) for seed in range(_DIALOGUES)]
            early, late = (
                statistics.median(t for own in times for t in own[n : n + 5]) for n in (2, 46)
            )
            update = statistics.median(update_milliseconds(bot, version) for version in range(5))
            figures = loading, peak_gigabytes(), early, late, update
            rows.append([f"{count:,}", *(f"{x:.1f}" for x in figures)])
    header = ["Factoids", "Loading, s", "Peak GB", "5th turn, ms", "50th turn, ms", "Update, ms"]
    print(markdown(header, rows))


if __name__ == "__main__":
    main()
