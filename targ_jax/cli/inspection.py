"""What `inspect` prints. Problems come last, where a terminal leaves them in sight."""

import collections
from collections.abc import Iterator
from pathlib import PurePosixPath

from targ_jax.data.types import Factoid
from targ_jax.evaluation.clashes import clashes
from targ_jax.reading.knowledge import Reading, printable
from targ_jax.report.markup import shorten

_NAMES = 5


def describe(reading: Reading) -> str:
    return "\n".join(map(printable, _lines(reading)))


def _lines(reading: Reading) -> Iterator[str]:
    knowledge, found = reading.knowledge, list(clashes(reading.knowledge))
    for factoid in knowledge:
        yield from _passage(factoid)
    counts = collections.Counter(f.document or f.source.rpartition(", row ")[0] for f in knowledge)
    yield from (f"read: {name} ({count:,})" for name, count in counts.items() if name)
    kinds = collections.defaultdict(list)
    for name in reading.other_kinds:  # a site has thousands of pictures
        kinds[PurePosixPath(name).suffix.lower()].append(name)
    for names in kinds.values():
        more = f" and {len(names) - _NAMES:,} more" if names[_NAMES:] else ""
        yield f"skipped: {', '.join(names[:_NAMES])}{more}: not a kind that is read"
    yield from (f"skipped: {line}" for line in reading.skipped)
    for kind, shared, factoids in found:
        yield f"{kind}: {shared}"
        yield from (f"    {one.source}: {shorten(one.text, 100)}" for one in factoids)
    faqs, skipped = sum(bool(f.question) for f in knowledge), reading.skipped + reading.other_kinds
    yield (
        f"Files read: {len(reading.read):,}. Passages: {len(knowledge):,}, of which FAQs: "
        f"{faqs:,}. Skipped: {len(skipped):,}. Duplicates and conflicts: {len(found):,}."
    )


def _passage(factoid: Factoid) -> Iterator[str]:
    yield f"[{factoid.source}] {factoid.topic}"
    fields = {"id": factoid.id, "url": factoid.url} | factoid.metadata
    yield "    " + "; ".join(f"{name}: {value}" for name, value in fields.items() if value)
    yield from (f"    ? {' '.join(question.split())}" for question in factoid.questions)
    yield from (f"    {line}" for line in factoid.text.expandtabs().split("\n"))
    yield ""
