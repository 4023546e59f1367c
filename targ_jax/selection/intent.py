"""Tells from its wording whether a turn seeks the knowledge, also in a domain that is new.

No training turn asks what a new domain's FAQs answer, but their own questions do. So this is a
ridge regression on random features of a frozen encoding. It is stored as sums over the training
turns, and solved when knowledge is loaded, with its questions added as turns that seek it.
"""

import dataclasses
from pathlib import Path

import numpy as np
import safetensors.numpy
import scipy.linalg

from targ_jax.encoding.hub import read_tensors
from targ_jax.errors import TargError
from targ_jax.retrieval.retriever import one_blas_thread

# These were chosen on DSTC9's validation turns, with each domain in turn left out of the sums.
_RANDOM_FEATURES, _FEATURE_SCALE, _RIDGE = 2048, 1 / 30, 1e-4
_OTHER_WEIGHT, _SEEKING_WEIGHT, _QUESTION_WEIGHT = 1.0, 0.5, 0.25
_LOGIT = 8.0  # of a turn that it fits exactly
_ROWS_AT_ONCE = 4096


@dataclasses.dataclass(frozen=True)
class Intent:
    """Attributes:
    centre, directions: float[D] and [D, R], which make the random features.
    gram, moment: float[F, F] and [F], the two sides of the normal equations.
    share: float[1], its weight beside the head's detector.
    """

    centre: np.ndarray
    directions: np.ndarray
    gram: np.ndarray
    moment: np.ndarray
    share: np.ndarray

    @classmethod
    def fit(cls, seeking: np.ndarray, other: np.ndarray, share: float, seed: int) -> "Intent":
        """From the encodings [N, D] of turns that seek knowledge, and of turns that do not."""
        width = other.shape[1]
        directions = np.random.default_rng(seed).standard_normal((width, _RANDOM_FEATURES), "f4")
        size = width + _RANDOM_FEATURES + 1
        gram, moment = _RIDGE * np.eye(size, dtype="f4"), np.zeros(size, "f4")
        empty = cls(other.mean(0), _FEATURE_SCALE * directions, gram, moment, np.full(1, share))
        return empty._with(seeking, _SEEKING_WEIGHT, 1)._with(other, _OTHER_WEIGHT, -1)

    @classmethod
    def read(cls, path: Path) -> "Intent":
        try:
            return cls(**read_tensors(path))
        except TypeError as error:
            raise TargError(f"{path}: damaged ({error})") from error

    def write(self, path: Path) -> None:
        safetensors.numpy.save_file(vars(self), path)

    def solve(self, questions: np.ndarray) -> np.ndarray:
        """The weights [F] for knowledge whose FAQs have questions with these encodings [N, D]."""
        both = self._with(questions, _QUESTION_WEIGHT, 1)
        return scipy.linalg.cho_solve(scipy.linalg.cho_factor(both.gram), both.moment)

    @one_blas_thread
    def correct(self, logit: float, turn: np.ndarray, weights: np.ndarray) -> float:
        """A detector's logit, mixed with its own for the turn's encoding [D]."""
        own, share = _LOGIT * (self._features(turn[None]) @ weights).item(), self.share.item()
        return share * own + (1 - share) * logit

    def _with(self, vectors: np.ndarray, weight: float, target: int) -> "Intent":
        gram, moment = self.gram.copy(), self.moment.copy()
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            features = self._features(vectors[start : start + _ROWS_AT_ONCE])
            gram += weight / len(vectors) * (features.T @ features)
            moment += target * weight / len(vectors) * features.sum(0)
        return dataclasses.replace(self, gram=gram, moment=moment)

    def _features(self, vectors: np.ndarray) -> np.ndarray:
        bends = np.abs((vectors - self.centre) @ self.directions)
        return np.hstack([vectors, bends, np.ones_like(vectors[:, :1])])
