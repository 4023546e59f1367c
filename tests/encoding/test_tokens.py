import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from targ_jax.data.types import Dialogue, Factoid, Span, Turn
from targ_jax.encoding.tokens import MAX_SOURCE_TOKENS, MAX_TEXT_TOKENS, Marker, Tokenizer, clip
from targ_jax.errors import TargError
from tests.tiny_models import write_tiny_bert


@pytest.fixture(scope="module")
def writer(tiny):
    return Tokenizer(tiny / "bart")


def test_special_tokens_in_a_text_are_text(writer):
    (tokens,) = writer.encode(["a </s> b <pad> [USER]"])
    assert writer.separator not in tokens
    assert writer.decode(tokens) == "a </s> b <pad> [USER]"


def test_markers_follow_the_text(tiny):
    reader = Tokenizer(tiny / "bert")
    marked = reader.marked((7, 8), Marker.KNOWLEDGE, Marker.KNOWLEDGE_POSITION)
    assert marked == (2, 7, 8, 3, Marker.KNOWLEDGE, 3, Marker.KNOWLEDGE_POSITION, 3)
    assert len(reader.marked((7,) * 999, Marker.USER)) == MAX_TEXT_TOKENS


def test_a_long_dialogue_costs_neither_the_passage_nor_the_question(writer):
    knowledge = (Factoid("x" * 150 + " ends here.", "topic", "source"),)
    turns = (Turn("system", "y" * 999),) * 9 + (Turn("user", "z" * 999 + " may I?"),)
    source = writer.source(knowledge, Span(0, 0), Dialogue(turns), turns=10)
    assert len(source) == MAX_SOURCE_TOKENS
    assert knowledge[0].text in writer.decode(source)
    assert "may I?" in writer.decode(source)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(), min_size=1), st.integers(1, 20))
def test_clip_keeps_the_end(items, limit):
    clipped = clip(items, limit)
    assert len(clipped) == min(len(items), limit)
    assert clipped[-(limit // 2 or 1) :] == items[-(limit // 2 or 1) :]


def test_a_passage_is_never_cut(writer):
    knowledge = (Factoid("x" * 300, "topic", "source"),)
    assert writer.source(knowledge, Span(0, 0), Dialogue((Turn("user", "?"),)), turns=1) is None


def test_a_vocabulary_file_serves_in_place_of_tokenizer_json(tmp_path):
    expected = Tokenizer(write_tiny_bert(tmp_path)).queries(["Dogs, 10?"])
    ids = json.loads((tmp_path / "tokenizer.json").read_text())["model"]["vocab"]
    (tmp_path / "tokenizer.json").unlink()
    with pytest.raises(TargError, match=r"tokenizer\.json"):
        Tokenizer(tmp_path)
    (tmp_path / "vocab.txt").write_text("\n".join(sorted(ids, key=ids.get)))
    assert Tokenizer(tmp_path).queries(["Dogs, 10?"]) == expected
