"""Each kind of encoder gives the vectors that sentence-transformers does, in both frameworks."""

import functools
import json

import numpy as np
import pytest

from targ_jax import Factoid, Targ, TargError
from targ_jax.encoding.hub import resolve
from targ_jax.encoding.recipe import Recipe
from tests.tiny_models import WIDTH, write_tiny_bert, write_tiny_modernbert, write_tiny_roberta

TURNS = ["Can I bring my dog?", "Größe: 5% of C#"]
PASSAGES = ["Dogs stay free.", "Parking is behind the inn, past the old stables. " * 4]
KNOWLEDGE = [Factoid("Dogs stay free.", "inn", "faq.csv")]


def assert_parity(encoder, query_prompt=None, passage_prompt=None):
    library = pytest.importorskip("sentence_transformers")
    from targ_jax import pytorch

    reference = library.SentenceTransformer(str(encoder), device="cpu").float()
    turns = reference.encode_query(TURNS, prompt=query_prompt, normalize_embeddings=True)
    passages = reference.encode_document(PASSAGES, prompt=passage_prompt, normalize_embeddings=True)
    for load in (functools.partial(Targ.load, dtype="float32"), pytorch.Targ.load):
        embedder = load(knowledge=KNOWLEDGE, encoder=encoder).selector.retriever.embedder
        ours = [encoded.vector for encoded in embedder.turns(TURNS).values()]
        np.testing.assert_allclose(ours, turns, atol=1e-5)
        np.testing.assert_allclose(embedder.passages(PASSAGES)[0].vector, passages, atol=1e-5)


@pytest.mark.parametrize(
    ("write", "recipe"),
    [
        (write_tiny_bert, Recipe("mean", "query: ", "passage: ", 64)),
        (write_tiny_roberta, Recipe("cls")),
        (functools.partial(write_tiny_roberta, kind="xlm-roberta"), Recipe()),
        (write_tiny_modernbert, Recipe("cls", "ask: ")),
    ],
    ids=["bert", "roberta", "xlm-roberta", "modernbert"],
)
def test_tiny_encoders(tmp_path, write, recipe):
    recipe.write(write(tmp_path), WIDTH)
    assert Recipe.read(tmp_path) == recipe
    assert_parity(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "prompts"),
    [
        ("sentence-transformers/all-MiniLM-L6-v2", ()),
        ("intfloat/e5-small-v2", ("query: ", "passage: ")),
        ("ibm-granite/granite-embedding-30m-english", ()),
        ("ibm-granite/granite-embedding-107m-multilingual", ()),
        ("ibm-granite/granite-embedding-small-english-r2", ()),
    ],
)
def test_published_encoders(name, prompts):
    assert_parity(name, *prompts)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, "pools by max_tokens"),
        ("1_Pooling/config.json", {"pooling_mode": "lasttoken"}, "pools by lasttoken"),
        ("1_Pooling/config.json", {"include_prompt": False}, "leaves the prompt out"),
        ("modules.json", [{"path": "2_Dense", "type": "models.Dense"}], "Dense module"),
    ],
)
def test_a_recipe_that_cannot_be_followed_is_refused(tmp_path, file, content, message):
    Recipe(query_prompt="query: ").write(write_tiny_bert(tmp_path), WIDTH)
    (tmp_path / file).write_text(json.dumps(content))
    with pytest.raises(TargError, match=f"{file}: .*{message}"):
        resolve(tmp_path)


def test_cached_encodings_belong_to_their_weights_and_knowledge(tmp_path, monkeypatch):
    def vectors(knowledge, seed):
        encoder = write_tiny_bert(tmp_path / "bert", layers=1, seed=seed)
        return Targ.load(knowledge=knowledge, encoder=encoder).selector.retriever.index._vectors

    monkeypatch.setenv("TARG_CACHE", str(tmp_path))
    many = tuple(Factoid(f"Room {n} is quiet.", "inn", str(n)) for n in range(100))
    first = vectors(many, seed=0)
    np.testing.assert_array_equal(vectors(many, seed=0), first)
    assert len(list(tmp_path.glob("encodings/*.crc"))) == 2  # with the encoder's calibration
    vectors(many[1:], seed=0)
    assert not np.array_equal(vectors(many, seed=1), first)
    assert len(list(tmp_path.glob("encodings/*.crc"))) == 5
