import unicodedata

import bm25s
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from targ_jax.retrieval.words import WordIndex, hashed, terms

TEXTS = [
    *("the C course", "the C# course", "the C++ course", "a 5% discount", "a $5 discount"),
    *("error E-1042", "error E-1024", "1,000 visits", "1,000,000 visits", "Rücksendungen"),
    "这里可以停车",
]


def index_of(texts):
    return WordIndex([hashed(terms(text)) for text in texts])


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        *(("c#", 1), ("C++?", 2), ("5 %", 3), ("$5 off", 4), ("e1042", 5), ("code 1024", 6)),
        *(("1000", 7), ("1.000.000", 8), ("RÜCKSENDUNG", 9), ("停车", 10)),
    ],
)
def test_symbols_codes_and_scripts_are_told_apart(query, expected):
    scores = index_of(TEXTS).scores(hashed(terms(query)))
    assert (scores == scores.max()).nonzero()[0].tolist() == [expected]


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.text("aé1 ,.-#$%停😀\n", max_size=12), min_size=1, max_size=4))
def test_a_text_is_found_by_its_own_terms_however_it_is_spelt(texts):
    index = index_of(texts)
    for number, text in enumerate(texts):
        said = terms(unicodedata.normalize("NFD", text.upper()))
        assert said == terms(text)
        assert (index.scores(hashed(said))[number] > 0) == bool(said)
        assert not index.idf(hashed(said))[1].any()


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.text("abc ", max_size=20), min_size=1, max_size=6))
def test_scores_are_those_of_bm25s(texts):
    theirs, query = bm25s.BM25(), ["a", "b", "ab", "unknown"]
    theirs.index([terms(text) or [""] for text in texts], show_progress=False)
    expected = theirs.get_scores_from_ids(theirs.get_tokens_ids(query))
    np.testing.assert_allclose(index_of(texts).scores(hashed(query * 2)), expected, rtol=1e-5)
