"""How a search did on labelled questions: shares with their intervals, and thresholds."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from targ_jax.data.types import Reply
from targ_jax.evaluation.questions import Question
from targ_jax.retrieval.index import MEASURES
from targ_jax.retrieval.retriever import Retriever

_Z = 1.96  # for 95%
_PLAIN = {"vector search": "text", "BM25": "words"}


@dataclasses.dataclass(frozen=True)
class Outcomes:
    """One value for each question."""

    answerable: np.ndarray
    right: np.ndarray  # whether the first evidence is
    scores: np.ndarray  # by which it is answered or not
    answered: np.ndarray

    @classmethod
    def of(cls, questions: Sequence[Question], replies: Sequence[Reply]) -> "Outcomes":
        chosen = [reply.evidence[0].span.start if reply.evidence else -1 for reply in replies]
        scores, answered = zip(*((r.confidence, r.grounded) for r in replies), strict=True)
        return cls(*_judged(questions, chosen), np.array(scores), np.array(answered))

    def figures(self) -> dict[str, Any]:
        """Shares, and their 95% intervals. One that no question bears on is None."""
        cases = {
            "first": self.right[self.answerable],
            "answered": (self.right & self.answered)[self.answerable],
            "declined": ~self.answered[~self.answerable],
            "precision": self.right[self.answered],
            "coverage": self.answered,
        }
        shares = {name: round(x.mean().item(), 3) if len(x) else None for name, x in cases.items()}
        return shares | {"intervals": {name: wilson(x) for name, x in cases.items() if len(x)}}

    def curve(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each distinct threshold, from the highest, with its coverage and its precision."""
        order = np.argsort(-self.scores, kind="stable")
        scores, counts = self.scores[order], np.arange(1, len(order) + 1)
        last = np.diff(scores, append=-np.inf) < 0
        return scores[last], counts[last] / len(order), (self.right[order].cumsum() / counts)[last]

    def at(self, threshold: float) -> "Outcomes":
        return dataclasses.replace(self, answered=self.scores >= threshold)

    def threshold(self, precision: float) -> float | None:
        """The one that answers most at that precision, in as few decimals as tell it apart."""
        thresholds, _, precisions = self.curve()
        if not len(enough := np.flatnonzero((precisions >= precision) & (thresholds > 0))):
            return None
        least, below = np.append(thresholds, 0)[enough[-1] : enough[-1] + 2].tolist()
        rounded = (math.floor(least * 10**places) / 10**places for places in range(2, 16))
        return next((value for value in rounded if below < value <= least), least)


def plain_searches(
    retriever: Retriever, questions: Sequence[Question], coverage: float
) -> dict[str, Outcomes]:
    """By the newest turn alone, on the same passages and encoder, and answering as often as we."""
    asked = [dataclasses.replace(q.dialogue, turns=q.dialogue.turns[-1:]) for q in questions]
    columns, rows = [MEASURES.index(name) for name in _PLAIN.values()], []
    for one in retriever.compare(asked):
        scores = np.where(one.allowed[:, None], one.measures[0][:, columns], -1e9)
        rows.append((scores.argmax(axis=0), scores.max(axis=0)))
    results = {}
    for name, (chosen, best) in zip(_PLAIN, np.array(rows).T, strict=True):
        ranks = np.argsort(np.argsort(-best, kind="stable"))
        answered = ranks < round(coverage * len(best))
        results[name] = Outcomes(*_judged(questions, chosen.astype(int)), best, answered)
    return results


def wilson(cases: np.ndarray) -> list[float]:
    count, share = len(cases), cases.mean().item()
    margin = _Z * math.sqrt(share * (1 - share) / count + (_Z / (2 * count)) ** 2)
    centre, scale = share + _Z**2 / (2 * count), 1 + _Z**2 / count
    return [round(abs(centre + sign * margin) / scale, 3) for sign in (-1, 1)]


def _judged(questions: Sequence[Question], chosen: Any) -> tuple[np.ndarray, np.ndarray]:
    right = [number in question.right for question, number in zip(questions, chosen, strict=True)]
    return np.array([question.answerable for question in questions], bool), np.array(right)
