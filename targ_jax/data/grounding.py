"""Finding the passage that a user's label means, by its source, question or id, or a quotation."""

import bisect
import functools
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from targ_jax.data.types import Knowledge, Span
from targ_jax.errors import TargError

_PIECE = 8  # letters


class Passages:
    """An index of the knowledge. Case and white space count for nothing in it."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._named: dict[str, list[Span]] = defaultdict(list)
        texts = []
        for index, factoid in enumerate(knowledge):
            previous = knowledge[index - 1]
            continues = index > 0 and factoid.document and factoid.document == previous.document
            same_section = continues and (factoid.source, factoid.topic) == (
                previous.source,
                previous.topic,
            )
            # A quotation may take in a heading. The NUL keeps it from leaving its FAQ or document.
            heading = "" if same_section else "".join(factoid.headings[-1:])
            texts.append(("" if continues else "\0") + _key(heading + factoid.text))
            for name in filter(None, (factoid.source, *factoid.questions)):
                spans, start = self._named[_key(name)], index
                # A section's name stands for all below its heading.
                if same_section and spans and spans[-1].end == index - 1 and not factoid.heading:
                    first = spans.pop().start
                    start = index if previous.heading else first
                spans.append(Span(start, index))
            if factoid.id:
                self._named[_key(factoid.id)].append(Span(index, index))
        self._text = "".join(texts)
        self._ends = list(itertools.accumulate(map(len, texts)))

    def find(self, grounding: str, place: str) -> Span:
        """The one span that the grounding names or quotes."""
        key = _key(grounding)
        spans = (self._named.get(key) or self._quoted(key)) if key else []
        if not spans:
            raise TargError(f"{place}: the grounding {grounding[:80]!r} is not in the knowledge")
        if len(spans) > 1:
            first, second = (self._knowledge[span.start].source for span in spans[:2])
            raise TargError(
                f"{place}: the grounding {grounding[:80]!r} fits both {first!r} and {second!r}; "
                "give a source or a longer quotation"
            )
        return spans[0]

    def _quoted(self, key: str) -> list[Span]:
        """The places of a quotation, or two of them if it is ambiguous."""
        spans: set[Span] = set()
        for start in self._places(key):
            ends = start, start + len(key) - 1
            spans.add(Span(*(bisect.bisect(self._ends, place) for place in ends)))
            if len(spans) > 1:
                break
        return sorted(spans)

    def _places(self, key: str) -> Iterable[int]:
        """Wherever a long quotation stands, it covers whole pieces, and the rarest leads there."""
        if len(key) < 2 * _PIECE - 1:
            return (found.start() for found in re.finditer(re.escape(key), self._text))
        starts: list[int] = []
        for shift in range(_PIECE):
            offsets = range(shift, len(key) - _PIECE + 1, _PIECE)
            each = ((self._pieces.get(key[at : at + _PIECE], []), at) for at in offsets)
            places, offset = min(each, key=lambda pair: len(pair[0]))
            starts += [place - offset for place in places]
        return (start for start in starts if start >= 0 and self._text.startswith(key, start))

    @functools.cached_property
    def _pieces(self) -> dict[str, list[int]]:
        pieces = defaultdict(list)
        for place in range(0, len(self._text), _PIECE):
            pieces[self._text[place : place + _PIECE]].append(place)
        return pieces


def _key(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())
