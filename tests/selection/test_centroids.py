import numpy as np
import pytest

from targ_jax.data.types import Factoid
from targ_jax.encoding.tokens import Tokenizer
from targ_jax.selection import centroids
from targ_jax.selection.candidates import CONTEXT, TEXT, Candidates

PETS, DOGS, PARKING = np.array([[1, 0, 0], [0.8, 0.6, 0], [0, 0, 1]], np.float32)


def centroids_of(tiny, *faqs):
    """Takes each FAQ's topic, with the encoding of both its question and its answer."""
    knowledge = [Factoid(f"a{n}", topic, "", f"q{n}") for n, (topic, _) in enumerate(faqs)]
    words = np.random.default_rng(0).standard_normal((200, 3))
    candidates = Candidates(tuple(knowledge), Tokenizer(tiny / "bert"), words)
    encodings = np.ones((len(candidates.words), 3), np.float32)
    encodings[candidates.fields[:, [TEXT, CONTEXT]]] = [[vector] for _, vector in faqs]
    result = centroids.with_centroids(encodings, candidates)
    others = np.setdiff1d(np.arange(len(result)), candidates.fields[:, CONTEXT])
    np.testing.assert_array_equal(result[others], encodings[others])
    return result[candidates.fields[:, CONTEXT]]


def test_like_faqs_of_other_topics_draw_together(tiny):
    pets, dogs, parking = centroids_of(tiny, ("inn", PETS), ("lodge", DOGS), ("lodge", PARKING))
    assert pets @ dogs > 0.95 > PETS @ DOGS
    assert np.linalg.norm(pets) == pytest.approx(1)
    np.testing.assert_allclose(parking, PARKING)


def test_those_of_one_topic_stay_apart(tiny):
    np.testing.assert_allclose(centroids_of(tiny, ("inn", PETS), ("inn", DOGS)), [PETS, DOGS], 1e-6)


def test_the_order_of_topics_in_a_large_knowledge_does_not_matter(tiny, monkeypatch):
    monkeypatch.setattr(centroids, "_COMPARED", 2)
    faqs = [("a", PETS), ("c", PETS), ("b", DOGS), ("d", PARKING), ("e", DOGS)]
    np.testing.assert_allclose(
        centroids_of(tiny, *faqs), centroids_of(tiny, *faqs[::-1])[::-1], 1e-6
    )
