import string

import numpy as np
import pytest
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

from targ_jax.data.types import Factoid, Turn
from targ_jax.encoding.tokens import Tokenizer
from targ_jax.selection.candidates import Candidates
from targ_jax.selection.respelling import Speller

TEXTS = ["you may cancel", "luggage storage is in room 101", "a boat", "a coat", "a coat hook"]


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    """It has one token for "cancer", and spells out any other word."""
    letters = string.ascii_lowercase + string.digits
    words = ["[UNK]", "[CLS]", "[SEP]", "cancer", *letters, *(f"##{one}" for one in letters)]
    backend = tokenizers.BertWordPieceTokenizer({word: n for n, word in enumerate(words)})
    folder = tmp_path_factory.mktemp("pieces")
    backend.save(str(folder / "tokenizer.json"))
    return Tokenizer(folder)


@pytest.mark.parametrize(
    ("said", "read"),
    [
        ("cansel the storge", "cancel the storage"),
        ("zoat", "coat"),  # the commoner of two as near
        ("boat", "boat"),
        ("cancer", "cancer"),
        ("room1 1011", "room1 1011"),
        ("jacuzzi", "jacuzzi"),
    ],
)
def test_only_an_unknown_word_near_a_known_one_changes(tokenizer, said, read):
    assert Speller(TEXTS, tokenizer).respell(said) == read


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("abcot1", min_size=1, max_size=6), max_size=8))
def test_each_word_stays_or_becomes_one_of_the_knowledge(tokenizer, words):
    speller, known = Speller(TEXTS, tokenizer), " ".join(TEXTS).split()
    text = speller.respell(" ".join(words))
    assert all(new == old or new in known for old, new in zip(words, text.split(), strict=True))
    assert speller.respell(text) == text


@pytest.mark.parametrize("respell", [True, False])
def test_a_head_reads_turns_respelt_if_it_is_set_to(tokenizer, respell):
    knowledge = (Factoid("You may cancel.", "inn: Alder", "", "Refunds?", "Alder"),)
    vectors = np.random.default_rng(0).normal(size=(80, 4))
    read = Candidates(knowledge, tokenizer, vectors, respell).read
    slip, right = (read(Turn("user", text)).words for text in ("Cansel?", "Cancel?"))
    assert (slip == right) == respell
