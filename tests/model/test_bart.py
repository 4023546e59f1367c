import json

import jax
import numpy as np
import optax
import pytest
from flax import nnx

from targ_jax.encoding.hub import resolve
from targ_jax.model.transformer import Compute
from targ_jax.model.weights import load_bart, save_bart
from tests.model.parity import assert_close, assert_same_gradients, packed, padded, run
from tests.tiny_models import write_tiny_bart

SOURCE, TARGET = padded([7, 3, 5], pad_id=1), padded([4, 6, 2], pad_id=1, seed=1)
LABELS = padded([4, 6, 2], pad_id=1, seed=2)[0]
REAL = TARGET[2] > 0


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_tiny_bart(tmp_path_factory.mktemp("bart"), layers=1)


def forward(bart, source, target, key=None):
    memory = bart.encode(*source, key)
    hidden = bart.decode(*target, memory, source[2], key)
    return memory, hidden, bart.logits(hidden)


def loss_and_gradients(bart, key=None):
    def loss(bart):
        outputs = forward(bart, SOURCE, TARGET, key)
        losses = optax.softmax_cross_entropy_with_integer_labels(outputs[-1], LABELS)
        return losses.mean(where=REAL), outputs

    return nnx.value_and_grad(loss, has_aux=True)(bart)


def pytorch_forward(folder):
    torch = pytest.importorskip("torch")
    from transformers import BartForConditionalGeneration

    reference = BartForConditionalGeneration.from_pretrained(folder)
    return reference, reference(
        input_ids=torch.tensor(SOURCE[0]),
        attention_mask=torch.tensor(SOURCE[2]),
        decoder_input_ids=torch.tensor(TARGET[0]),
        labels=torch.tensor(np.where(REAL, LABELS, -100)),
        output_hidden_states=True,
    )


def test_states_logits_loss_and_gradients_equal_pytorch(tmp_path):
    config = write_tiny_bart(tmp_path) / "config.json"
    settings = json.loads(config.read_text()) | {"scale_embedding": True}  # as in no other test
    config.write_text(json.dumps(settings))
    reference, theirs = pytorch_forward(tmp_path)
    theirs.loss.backward()

    bart = load_bart(tmp_path, Compute())
    (loss, (memory, hidden, logits)), gradients = run(loss_and_gradients, bart)
    read = SOURCE[2] > 0
    assert_close(memory[read], theirs.encoder_last_hidden_state.detach().numpy()[read])
    assert_close(hidden[REAL], theirs.decoder_hidden_states[-1].detach().numpy()[REAL])
    assert_close(logits[REAL], theirs.logits.detach().numpy()[REAL])
    assert_close(loss, theirs.loss.item())
    assert_same_gradients(bart, gradients, reference, save_bart, tmp_path / "gradients")


def test_a_shallower_one_keeps_the_outer_decoder_layers_and_is_still_stock(tmp_path):
    whole = load_bart(write_tiny_bart(tmp_path / "whole", layers=3), Compute())
    (bart := nnx.clone(whole)).keep_layers(encoder=1, decoder=2)
    for side, kept in (("encoder", [0]), ("decoder", [0, 2])):
        for layer, number in zip(getattr(bart, side).layers, kept, strict=True):
            assert_close(layer.fc1.bias[...], getattr(whole, side).layers[number].fc1.bias[...])
    save_bart(bart, tmp_path)
    theirs = pytorch_forward(tmp_path)[1].logits.detach().numpy()
    assert_close(run(forward, bart, SOURCE, TARGET)[-1][REAL], theirs[REAL])


def test_packed_equals_padded(folder):
    bart = load_bart(folder, Compute())
    together = run(forward, bart, packed(*SOURCE), packed(*TARGET))[-1]
    assert_close(together[0, : REAL.sum()], run(forward, bart, SOURCE, TARGET)[-1][REAL])


def test_bfloat16_is_close_to_float32(folder):
    exact, rounded = (
        run(forward, load_bart(folder, Compute(dtype)), SOURCE, TARGET)[-1]
        for dtype in ("float32", "bfloat16")
    )
    assert rounded.dtype == np.float32
    assert 1e-4 < np.abs(rounded - exact)[REAL].max() < 0.03


def test_a_training_step_lowers_for_accelerators(folder):
    graph, state = nnx.split(load_bart(folder, Compute("bfloat16", remat=True)))
    step = jax.jit(lambda state, key: loss_and_gradients(nnx.merge(graph, state), key)[1])
    traced = step.trace(state, jax.random.key(0))
    for platform in ("tpu", "cuda"):
        assert "callback" not in traced.lower(lowering_platforms=(platform,)).as_text()
    assert {leaf.dtype.name for leaf in jax.tree.leaves(traced.out_info)} == {"float32"}


@pytest.mark.slow
def test_real_bart_base_equals_pytorch():
    folder = resolve("facebook/bart-base")
    theirs = pytorch_forward(folder)[1].logits.detach().numpy()
    ours = run(forward, load_bart(folder, Compute()), SOURCE, TARGET)[-1]
    assert np.abs(ours - theirs)[REAL].max() < 1e-3
