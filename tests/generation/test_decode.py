import jax
import numpy as np
import pytest
from flax import nnx

from targ_jax.encoding.hub import resolve
from targ_jax.errors import TargError
from targ_jax.generation.decode import generate, generate_drafted
from targ_jax.generation.search import FIRST_CAPACITY
from targ_jax.generation.settings import Search, generation_config
from targ_jax.model.rounding import round_stack
from targ_jax.model.transformer import Compute
from targ_jax.model.weights import load_bart, save_bart
from tests.model.parity import assert_close, padded, run
from tests.tiny_models import write_tiny_bart

SOME_TOKENS = (0, 1, 2, *range(4, 261, 2))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A BART that heeds its input and past, and ends its replies at varied lengths."""
    folder = write_tiny_bart(tmp_path_factory.mktemp("bart"), layers=1)
    bart = load_bart(folder, Compute())
    nnx.update(bart, jax.tree.map(lambda x: x * 4 if x.ndim == 2 else x, nnx.state(bart)))
    bart.final_logits_bias.get_value()[0, bart.eos_id] = 3
    save_bart(bart, folder)
    return folder


def reply(folder, ids, mask, search):
    def replies(bart):
        memory = bart.encode(ids, np.indices(ids.shape)[1], mask)
        return generate(bart, memory, mask > 0, ids, search)

    return run(replies, load_bart(folder, Compute()))


def assert_equals_transformers(folder, ids, mask, search):
    """Return the lengths of the replies."""
    torch = pytest.importorskip("torch")
    from transformers import BartConfig, BartForConditionalGeneration

    from targ_jax.pytorch.model import narrowing

    bart = BartForConditionalGeneration.from_pretrained(folder)
    narrowed = {
        "logits_processor": [narrowing(search, torch.tensor(ids), bart.config.vocab_size)],
        "renormalize_logits": True,
    }
    theirs = bart.generate(
        torch.tensor(ids),
        attention_mask=torch.tensor(mask),
        num_return_sequences=search.beams,
        return_dict_in_generate=True,
        output_scores=True,
        **generation_config(search, BartConfig()),
        **(narrowed if search.vocabulary else {}),
    )
    tokens, scores = reply(folder, ids, mask, search)
    expected = theirs.sequences.numpy()[:, 1:]
    expected = np.pad(
        expected, [(0, 0), (0, search.max_tokens - expected.shape[1])], constant_values=1
    )
    np.testing.assert_array_equal(tokens, expected.reshape(tokens.shape))
    if search.beams > 1:
        assert_close(scores.ravel(), theirs.sequences_scores.numpy(), 1e-4)
    return set((tokens != 1).sum(-1).ravel())


@pytest.mark.parametrize(
    "search",
    [
        Search(1, 40),
        Search(4, 12),
        Search(3, 40, length_penalty=2.0, min_tokens=FIRST_CAPACITY),
        Search(2, 8, vocabulary=SOME_TOKENS),
    ],
)
def test_replies_equal_those_of_transformers(folder, search):
    ids, _, mask = padded([7, 3, 5, 9, 4, 6, 8, 2], pad_id=1)
    lengths = assert_equals_transformers(folder, ids, mask, search)
    assert len(lengths) > 2
    assert max(lengths) == search.max_tokens


def test_companions_and_padding_change_nothing(folder):
    ids, _, mask = padded([3, 0, 7], pad_id=1)
    search = Search(2, 12, vocabulary=(0, 1, 2, 200, 201))
    together = reply(folder, ids, mask, search)
    alone = reply(folder, ids[:1, :3], mask[:1, :3], search)
    assert set(search.vocabulary) < {*search.vocabulary, *alone.tokens.ravel().tolist()}
    assert set(together.tokens[0].ravel().tolist()) <= {*search.vocabulary, *ids[0]}
    np.testing.assert_array_equal(together.tokens[0], alone.tokens[0])
    assert_close(together.scores[0], alone.scores[0])
    assert (together.tokens[1] == 1).all()
    assert np.isneginf(together.scores[1]).all()


@pytest.mark.parametrize("int8", [False, True])
def test_drafts_good_or_bad_change_no_token(folder, int8):
    bart, search = load_bart(folder, Compute()), Search(1, 20, 1.0, 4, SOME_TOKENS)
    round_stack(bart.decoder, int8)
    plain = jax.jit(lambda *inputs: generate(bart, *inputs, search).tokens[0, 0])
    drafted = jax.jit(lambda *inputs: generate_drafted(bart, *inputs[:3], search, inputs[3]))
    rng, lengths = np.random.default_rng(0), set()
    for _ in range(12):
        memory = rng.standard_normal((1, 5, bart.width), "f4")
        inputs = memory, np.ones((1, 5), bool), rng.integers(100, size=(1, 5))
        expected = np.asarray(plain(*inputs))
        lengths.add((expected != bart.pad_id).sum())
        for share_wrong in (0, 0.2, 1):
            text = np.where(rng.random(20) < share_wrong, rng.integers(100, size=20), expected)
            np.testing.assert_array_equal(drafted(*inputs, text), expected)
    assert len(lengths) > 2


def test_a_search_longer_than_the_position_table_is_refused(folder):
    ids, _, mask = padded([3], pad_id=1)
    with pytest.raises(TargError, match="only 1024 positions"):
        reply(folder, ids, mask, Search(max_tokens=1025))


def test_the_search_lowers_for_accelerators(folder):
    bart = load_bart(folder, Compute("bfloat16"))
    search = jax.jit(lambda *inputs: generate(bart, *inputs, Search(max_tokens=40)))
    words = np.ones((2, 5), int)
    traced = search.trace(np.ones((2, 5, bart.width), "f4"), words > 0, words)
    for platform in ("tpu", "cuda"):
        assert "callback" not in traced.lower(lowering_platforms=(platform,)).as_text()


@pytest.mark.slow
@pytest.mark.parametrize("beams", [1, 4])
def test_real_bart_base_replies_equal_those_of_transformers(beams):
    from transformers import AutoTokenizer

    folder = resolve("facebook/bart-base")
    texts = [
        "Pets are <mask> at the guest house.",
        "The hotel is in the centre of town and has free parking for all of its guests. Breakfast "
        "is served from seven until <mask>, and the front desk will gladly call you a taxi.",
    ]
    inputs = AutoTokenizer.from_pretrained(folder)(texts, padding=True, return_tensors="np")
    search = Search(beams, max_tokens=48)
    lengths = assert_equals_transformers(folder, inputs.input_ids, inputs.attention_mask, search)
    assert max(lengths) > FIRST_CAPACITY
