"""Sets of questions on a body of knowledge, and the figures that they are scored by.

A set is a folder with `knowledge/` and `questions.jsonl`.
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from targ_jax.data.types import Dialogue, Knowledge
from targ_jax.evaluation.questions import read_questions
from targ_jax.reading.knowledge import read_knowledge

SMALL = Path(__file__).with_name("small")  # model-written, and only ever fitted on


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
    questions = read_questions(folder / "questions.jsonl", knowledge)
    return QuestionSet(
        folder.name,
        knowledge,
        [question.dialogue for question in questions],
        np.array([question.answerable for question in questions]),
        np.array([np.isin(np.arange(len(knowledge)), [*one.right]) for one in questions]),
    )
