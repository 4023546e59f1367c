import itertools

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from targ_jax.selection.overlap import overlap

RNG = np.random.default_rng(0)
VECTORS = RNG.normal(size=(8, 4))
VECTORS /= np.linalg.norm(VECTORS, axis=1, keepdims=True)
RARITY = RNG.uniform(0.5, 3, 8)
SEQUENCES = st.lists(st.lists(st.integers(0, 7), min_size=1, max_size=6), min_size=1, max_size=4)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(SEQUENCES, SEQUENCES)
def test_agrees_with_plain_loops(turns, texts):
    def weight(word):
        uses = sum(word in text for text in texts)
        return np.sqrt(RARITY[word] * np.log((len(texts) + 2) / (uses + 1)))

    def shares(words, others):
        words = sorted(set(words))
        soft = [
            max(max(VECTORS[word] @ VECTORS[other], 0) ** 2 for other in others) for word in words
        ]
        exact = [word in others for word in words]
        return np.average([soft, exact], axis=1, weights=[weight(word) for word in words])

    found = overlap(turns, texts, VECTORS, RARITY)
    for (j, turn), (n, text) in itertools.product(enumerate(turns), enumerate(texts)):
        pairs = set(itertools.pairwise(turn)) & set(itertools.pairwise(text))
        expected = [*shares(turn, text), *shares(text, turn), np.log1p(len(pairs)) / 2]
        np.testing.assert_allclose(found[j, n], expected, atol=1e-5)
