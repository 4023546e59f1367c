import dataclasses

import jax
import numpy as np
import pytest
from flax import nnx
from scipy.special import softmax

from targ_jax.encoding.packing import stack
from targ_jax.model.ensemble import Ensemble
from targ_jax.model.member import Member
from targ_jax.selection import queries
from targ_jax.selection.candidates import CONTEXT
from targ_jax.settings import ATTENTIONS, ModelSettings
from tests.model.head import dense, perturbed

D, J, L = 6, 4, 3
DEFAULT = ModelSettings(1, 8, 4, J, 1, 8, L, ATTENTIONS, True, True, True, False, 25.0, 0.4, False)
PAPER = dataclasses.replace(DEFAULT, token_evidence=False, span_context=False)
apply = jax.jit(lambda member, *inputs: member(*inputs))


def random_query(seed, turns, follows, topics=None):
    rng, count = np.random.default_rng(seed), len(follows)
    features = queries.Features(
        np.ones(turns, bool),
        np.ones(count, bool),
        np.array(follows, bool),
        np.array(topics or [0] * count),
        rng.uniform(size=(turns, queries.TURN_FEATURES)),
        rng.uniform(size=(count, queries.FACTOID_FEATURES)),
        rng.uniform(size=(turns, count, queries.PAIR_FEATURES)),
        np.zeros((count, queries.PRIORS)),
    )
    vectors = rng.normal(size=(turns, D)) / 3, rng.normal(size=(count, 3, D)) / 3
    return queries.Query([], (), np.arange(count), features, 1.0, 0, 0.0), *vectors


def run(member, cases, size, count):
    """Fills the padding of the encodings with noise, as a gather from a table does."""
    features = queries.batch_features([case[0] for case in cases], size, J, count)
    turns = stack([case[1] for case in cases], (size, J, D), np.float32)
    factoids = stack([case[2] for case in cases], (size, count, 3, D), np.float32)
    turns[~features.turn_mask], factoids[~features.candidate_mask] = 0.4, -0.3
    return jax.device_get(apply(member, turns, factoids, features))


def test_equations_6_and_7():
    member = perturbed(Member(PAPER, D, nnx.Rngs(0)))
    found = run(member, [random_query(0, 3, [0, 1, 1, 0, 1])], 1, 5)
    p_start, p_end = softmax([dense(member.spans.boundaries, k) for k in found.states[0]], axis=0).T
    expected = np.zeros((5, L))
    for start, end in [(0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2), (3, 3), (3, 4), (4, 4)]:
        expected[start, end - start] = p_start[start] * p_end[end]
    np.testing.assert_allclose(np.exp(found.spans[0]), expected, atol=1e-5)


def test_the_heads_choose_the_topic_and_centroids_the_faq_within_it():
    ensemble = perturbed(Ensemble(DEFAULT, D, nnx.Rngs(0)))
    query, turns, factoids = random_query(0, 2, [0, 0, 0, 0, 0, 1], [7, 7, 9, 7, 0, 0])
    features = queries.batch_features([query], 1, J, 6)
    turns = stack([turns], (1, J, D), np.float32)
    factoids[3, CONTEXT] = 3 * turns[0, 0] / np.square(turns[0, 0]).sum()
    inputs = turns, factoids[None], features
    each = apply(ensemble, *inputs)
    before, after = np.exp(each.spans[0, 0]), np.exp(ensemble.pool(each, *inputs).spans[0])
    np.testing.assert_allclose(after[[2, 4, 5]], before[[2, 4, 5]], atol=1e-6)
    np.testing.assert_allclose(after[[0, 1, 3], 0], [0, 0, before[[0, 1, 3]].sum()], atol=1e-5)


def test_a_member_adds_its_correction_to_the_search():
    member, case = Member(DEFAULT, D, nnx.Rngs(0)), random_query(0, 2, [0, 0, 0])
    alone = run(member, [case], 1, 3).spans[0, :, 0]
    case[0].features.priors[:, 0] = searched = np.log([0.7, 0.2, 0.1])
    corrected = run(member, [case], 1, 3).spans[0, :, 0]
    np.testing.assert_allclose(np.exp(corrected), softmax(alone + searched), atol=1e-5)


@pytest.mark.parametrize("settings", [DEFAULT, PAPER], ids=["default", "paper"])
def test_padding_and_companions_change_nothing(settings):
    member = perturbed(Member(settings, D, nnx.Rngs(0)))
    case = random_query(0, 2, [0, 1, 1, 0, 1])
    alone = run(member, [case], 1, 5)
    among = run(member, [random_query(1, 4, [0] + [1] * 8), case], 3, 12)
    assert among.spans.shape == (3, 12, L)
    assert among.attention.shape == (3, 3, J, 12)
    assert all(np.isfinite(array).all() for array in among)
    np.testing.assert_allclose(np.exp(among.spans[1, :5]), np.exp(alone.spans[0]), atol=1e-5)
    np.testing.assert_allclose(among.states[1, :5], alone.states[0], atol=1e-4)
    np.testing.assert_allclose(among.seeks[1], alone.seeks[0], atol=1e-5)
    assert not np.exp(among.spans[1, 5:]).any()
