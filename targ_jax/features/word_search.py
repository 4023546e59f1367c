"""A first, cheap search of the whole knowledge by a turn's words and words like them."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np
import scipy.sparse

from targ_jax.features.tokens import Tokens

_NEIGHBOURS = 8
_MIN_SIMILARITY = 0.4


class WordSearch:
    """An inverted index in the manner of BM25, in which "dog" also finds "pets"."""

    def __init__(self, texts: Sequence[Tokens], fields: np.ndarray, vectors: np.ndarray) -> None:
        """Takes distinct texts, each factoid's texts as int[N, 3], and unit word vectors."""
        tokens = np.fromiter(itertools.chain.from_iterable(texts), np.int32)
        starts = np.cumsum([0, *map(len, texts)])
        shape = (len(texts), len(vectors))
        in_text = scipy.sparse.csr_array((np.ones(len(tokens), bool), tokens, starts), shape=shape)
        in_text.sum_duplicates()
        uses = np.bincount(in_text.indices, minlength=len(vectors))
        self.rarity = np.log((len(texts) + 2) / (uses + 1)).astype(np.float32)

        in_factoid = in_text[fields[:, 0]] + in_text[fields[:, 1]] + in_text[fields[:, 2]]
        lengths = np.diff(in_factoid.indptr).astype(np.float32)
        self._damping = 1 / (0.7 + 0.3 * lengths / lengths.mean())
        self._postings = in_factoid.T.tocsr()
        self._vectors = vectors
        self._known = np.flatnonzero(uses)
        self._known_vectors = vectors[self._known]
        self._neighbours = functools.cache(self._find_neighbours)

    def scores(self, turns: Sequence[Tokens]) -> np.ndarray:
        """float[N] from 0 to 1. Turns come newest first, and each counts a third of the last."""
        weights = np.zeros(len(self._vectors), np.float32)
        for age, turn in enumerate(turns):
            for token in set(turn):
                tokens, likeness = self._neighbours(token)
                weights[tokens] = np.maximum(weights[tokens], likeness / 3**age)
        tokens = np.flatnonzero(weights)
        scores = (weights[tokens] * self.rarity[tokens]) @ self._postings[tokens] * self._damping
        return scores / max(scores.max(), 1e-6)

    def _find_neighbours(self, token: int) -> tuple[np.ndarray, np.ndarray]:
        similarity = self._known_vectors @ self._vectors[token]
        best = np.flatnonzero(similarity >= _MIN_SIMILARITY)
        best = best[np.argsort(-similarity[best])[:_NEIGHBOURS]]
        return self._known[best], similarity[best] ** 2
