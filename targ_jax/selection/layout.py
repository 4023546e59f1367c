"""What a factoid's form and place in its document say, apart from its words."""

import itertools
import math
import re
from collections.abc import Iterator

import numpy as np

from targ_jax.data.types import Factoid, Knowledge, documents

# Conditions, list items and continuations begin and end in their own ways.
_FORMS = [
    re.compile(pattern)
    for pattern in (
        *(r"[.!]$", r"[,;]$", r":$", r"\?$", r"\]\W*$", r"\w$", r"^[A-Z]", r"^[a-z]", r"^\d"),
        *(r"(?i)^(if|when|unless)\b", r"(?i).\bif\b", r"(?i)\bif\W*$", r"(?i)\b(and|or)\W*$"),
        *(r"(?i)^(and|or|but)\b", r"(?i)^(you|your)\b", r"(?i)^(we|our)\b", r"(?i)^(the|a|an)\b"),
        *(r"(?i)^(this|these|that|it|they|however|also)\b", r"(?i)^(to|for|in|at|by|on)\b"),
        *(r"(?i)^(what|how|who|where|why|can|do|are)\b", r"(?i)^(find|learn|see|read|go|get)\b"),
    )
]
LAYOUT_FEATURES = 7 + len(_FORMS)
IN_DOCUMENT = 1  # the place of that feature
_MAX_SENTENCE_FACTOIDS = 6


def layout(knowledge: Knowledge) -> np.ndarray:
    """A row for each factoid. Only a clause has neighbours; any other tells if it has a name."""
    table = np.zeros((len(knowledge), LAYOUT_FEATURES), np.float16)
    table[:, 0] = [bool(factoid.name) for factoid in knowledge]
    for start, stop in documents(knowledge).values():
        for index in range(start, stop) if knowledge[start].is_clause else ():
            factoid, text = knowledge[index], knowledge[index].text.strip()
            table[index, IN_DOCUMENT:] = [
                True,
                factoid.heading,
                math.log1p(len(text.split())) / 3,
                1 / (1 + index - start),
                index == start or knowledge[index - 1].topic != factoid.topic,
                index == stop - 1 or knowledge[index + 1].topic != factoid.topic,
                *(bool(form.search(text)) for form in _FORMS),
            ]
    return table


def contexts(knowledge: Knowledge) -> Iterator[str]:
    """What each factoid's text is read with: its question, heading or whole sentence."""
    sentence: list[Factoid] = []
    for factoid, following in itertools.zip_longest(knowledge, knowledge[1:]):
        sentence.append(factoid)
        if len(sentence) == _MAX_SENTENCE_FACTOIDS or not _runs_on(factoid, following):
            heading = "".join(factoid.headings[-1:])
            text = factoid.question or heading or " ".join(part.text for part in sentence)
            yield from [text] * len(sentence)
            sentence = []


def _runs_on(factoid: Factoid, following: Factoid | None) -> bool:
    if following is None or not factoid.is_clause or following.document != factoid.document:
        return False
    closed = factoid.text.rstrip().endswith((".", "!", "?"))
    return not (closed or factoid.heading or following.heading)
