"""A user's own questions, with the passages that should answer them where they are known."""

import collections
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from targ_jax.data.files import PathLike
from targ_jax.data.messages import as_dialogue
from targ_jax.data.types import Dialogue, Knowledge
from targ_jax.errors import Faults, TargError
from targ_jax.reading.records import read_records
from targ_jax.retrieval.filters import as_conditions
from targ_jax.retrieval.words import spelling

# The first of each that a record has is used.
_ASKED = ("turn", "message", "question", "query")
_LABELS = ("source", "faq", "faq question", "faq id", "expected", "url", "id")
_NO_ANSWER = ("", "none", "decline", "-")
_MAX_QUOTED_WORDS = 250  # a whole page holds every quotation, and helps nobody


class Question(NamedTuple):
    place: str
    dialogue: Dialogue
    answerable: bool | None  # None if it has no label
    right: frozenset[int]  # positions in the knowledge


def read_questions(path: PathLike, knowledge: Knowledge, encoding: str = "UTF-8") -> list[Question]:
    """Every label that names nothing is reported at once.

    In a file with any labels, a question that has none should be declined.
    """
    records = list(read_records(path, _is_header, "a `question` column", encoding))
    if not records:
        raise TargError(f"{path}: holds no questions")
    labelled = [name for name in _LABELS if any(name in fields for _, fields in records)]
    # Beside another label, `id` is the question's own.
    labelled = [name for name in labelled if name != "id"] or labelled
    names, questions = _Names(knowledge), []
    with Faults() as faults:
        for place, fields in records:
            with faults.noting(f"{path}, {place}: "):
                asked = next((fields[name] for name in _ASKED if name in fields), None)
                if asked is None:
                    raise TargError("has no `question`, `turns` or `messages`")
                where = as_conditions(fields.get("where") or None)
                labels = [one for name in labelled for one in _listed(fields.get(name))]
                right = names.find(labels, str(fields.get("quote") or ""))
                answerable = bool(labels) if labelled else None
                questions.append(
                    Question(place, as_dialogue(asked, where=where), answerable, right)
                )
    return questions


def _is_header(names: Sequence[str]) -> bool:
    return "question" in names or "query" in names


def _listed(value: Any) -> list[str]:
    values = value if isinstance(value, list) else re.split(r"\n| \| ", str(value))
    labels = (str(one).strip() for one in values)
    return [label for label in labels if label.casefold() not in _NO_ANSWER]


class _Names:
    """The factoids under each id, source, file, address and wording."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._named: dict[object, set[int]] = collections.defaultdict(set)
        for number, one in enumerate(knowledge):
            files = (one.source[: comma.start()] for comma in re.finditer(", ", one.source))
            for name in (one.id, one.url, one.source, *files):
                self._named[name.casefold()].add(number)
            for question in one.questions:
                self._named[tuple(spelling(question))].add(number)

    def find(self, labels: Sequence[str], quote: str) -> frozenset[int]:
        found: set[int] = set()
        for label in labels:
            named = self._named.get(label.casefold()) or self._named.get(tuple(spelling(label)))
            if not named:
                raise TargError(
                    f"{label[:80]!r} is no source, id, URL or question in the knowledge"
                )
            found |= named
        return frozenset(n for n in found if not quote or _holds(self._knowledge[n].text, quote))


def _holds(text: str, quote: str) -> bool:
    words, quoted = (re.findall(r"[^\W_]+", one.lower()) for one in (text, quote))
    return len(words) <= _MAX_QUOTED_WORDS and " ".join(quoted) in " ".join(words)
