"""The search on a toy model, whose logits are a table indexed by position and last token."""

import functools
import itertools

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import log_softmax

from targ_jax.generation.search import beam_search
from targ_jax.generation.settings import Search

END, START, PAD, VOCABULARY, LENGTH = 0, 1, -1, 3, 4
seeded = settings(derandomize=True, deadline=None, max_examples=20)
seeds = st.integers(0, 2**32)


def random_tables(seed, rows=1):
    shape = rows, LENGTH, VOCABULARY, VOCABULARY
    return log_softmax(np.random.default_rng(seed).standard_normal(shape, "f4") * 2, -1)


@functools.partial(jax.jit, static_argnums=2)
def search_tables(tables, wanted, search):
    def step(cache, ids, parents, position):
        return jax.vmap(lambda table, ids: table[position, ids])(tables, ids), cache

    ids = {"start_id": START, "eos_id": END, "pad_id": PAD}
    return beam_search(step, (), lambda cache, _: cache, wanted, search, **ids)


def found(table, search):
    tokens, scores = jax.device_get(search_tables(table[None], np.array([True]), search))
    real = np.isfinite(scores[0])
    assert (tokens[0, ~real] == PAD).all()
    return [tuple(row[row != PAD]) for row in tokens[0, real]], scores[0, real]


def log_probability(table, text):
    return table[np.arange(len(text)), [START, *text[:-1]], text].sum()


@pytest.mark.parametrize(("penalty", "least"), [(0.0, 0), (1.0, 0), (2.0, 2)])
@seeded
@given(seed=seeds)
def test_enough_beams_rank_every_text_as_brute_force_does(penalty, least, seed):
    table = random_tables(seed)[0]
    scores = {
        text: log_probability(table, text) / length**penalty
        for length in range(least + 1, LENGTH + 1)
        for text in itertools.product(range(VOCABULARY), repeat=length)
        if END not in text[:-1] and (text[-1] == END or length == LENGTH)
    }
    texts, ours = found(table, Search(32, LENGTH, penalty, least))
    assert sorted(texts) == sorted(scores)
    assert ours == pytest.approx([scores[text] for text in texts], abs=1e-5)
    assert list(ours) == sorted(ours, reverse=True)


@seeded
@given(seed=seeds)
def test_one_beam_takes_the_likeliest_token_each_time(seed):
    table, text = random_tables(seed)[0], [START]
    while text[-1] != END and len(text) <= LENGTH:
        text.append(table[len(text) - 1, text[-1]].argmax())
    assert found(table, Search(1, LENGTH))[0] == [tuple(text[1:])]


@seeded
@given(seed=seeds, wanted=st.lists(st.booleans(), min_size=3, max_size=3))
def test_companions_change_nothing_and_unwanted_rows_stay_empty(seed, wanted):
    tables, search = random_tables(seed, rows=3), Search(2, LENGTH)
    tokens, scores = jax.device_get(search_tables(tables, np.array(wanted), search))
    for row, is_wanted in enumerate(wanted):
        alone = search_tables(tables[row, None], np.array([True]), search)
        np.testing.assert_array_equal(tokens[row], alone.tokens[0] if is_wanted else PAD)
        np.testing.assert_allclose(scores[row], alone.scores[0] if is_wanted else -np.inf, 1e-6)


def test_the_loop_stops_when_the_wanted_rows_have_finished():
    positions = []

    def step(cache, ids, parents, position):
        jax.debug.callback(positions.append, position)
        favourites = jax.numpy.array([[jax.numpy.where(position == 2, END, START)], [START]])
        return jax.nn.one_hot(favourites, VOCABULARY), cache

    ids = {"start_id": START, "eos_id": END, "pad_id": PAD}
    beam_search(step, (), lambda cache, _: cache, np.array([True, False]), Search(1), **ids)
    jax.effects_barrier()
    assert sorted(map(int, positions)) == [0, 1, 2]
