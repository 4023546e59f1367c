"""Sets of questions on a body of knowledge, and the figures that they are scored by.

A set is a folder with `knowledge/` and `questions.jsonl`.
"""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from targ_jax.data.files import read_json_lines
from targ_jax.data.messages import as_dialogue
from targ_jax.data.types import Dialogue, Factoid, Knowledge
from targ_jax.reading.knowledge import read_knowledge

SMALL = Path(__file__).with_name("small")  # model-written, and only ever fitted on
_MAX_QUOTED_WORDS = 250  # a whole page holds every quotation, and helps nobody


class _Question(msgspec.Struct):
    turns: list[str]
    sources: list[str]  # none if it should be declined
    quote: str = ""  # lower-case words that the evidence must hold


class Figures(NamedTuple):
    first: float  # of answerable questions: the first evidence is right
    answered: float  # of the same: it is right, and not declined
    declined: float  # of the other questions


@dataclasses.dataclass(frozen=True)
class QuestionSet:
    name: str
    knowledge: Knowledge
    dialogues: list[Dialogue]
    answerable: np.ndarray  # bool[Q]
    right: np.ndarray  # bool[Q, N]

    def hits(self, chosen: Sequence[int] | np.ndarray) -> np.ndarray:
        return self.right[np.arange(len(chosen)), chosen]

    def figures(self, chosen: Sequence[int] | np.ndarray, answers: np.ndarray) -> Figures:
        """Takes each question's first factoid, and whether it was answered."""
        hits, answerable = self.hits(chosen), self.answerable
        shares = hits[answerable], (hits & answers)[answerable], ~answers[~answerable]
        return Figures(*(float(share.mean()) for share in shares))


def read_sets(folder: Path) -> list[QuestionSet]:
    return [_read_set(path.parent) for path in sorted(folder.rglob("questions.jsonl"))]


def calibration_error(confidences: np.ndarray, hits: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    bins = (10 * confidences).astype(int).clip(max=9)
    return float(np.abs(np.bincount(bins, confidences - hits)).sum() / len(hits))


def _read_set(folder: Path) -> QuestionSet:
    knowledge = read_knowledge(folder / "knowledge")
    questions = [one for _, one in read_json_lines(folder / "questions.jsonl", _Question)]
    return QuestionSet(
        folder.name,
        knowledge,
        [as_dialogue(question.turns) for question in questions],
        np.array([bool(question.sources) for question in questions]),
        np.array([[_answers(factoid, one) for factoid in knowledge] for one in questions]),
    )


def _answers(factoid: Factoid, question: _Question) -> bool:
    if not any(f"{factoid.source}, ".startswith(f"{name}, ") for name in question.sources):
        return False
    words = re.findall(r"[a-z0-9]+", factoid.text.lower())
    fits = len(words) <= _MAX_QUOTED_WORDS and question.quote in " ".join(words)
    return fits or not question.quote
