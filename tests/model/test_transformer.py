import jax
import numpy as np
import pytest
from flax import nnx

from targ_jax.model.transformer import Compute
from targ_jax.model.weights import load_encoder, save_encoder
from tests.model.parity import assert_close, assert_same_gradients, packed, padded, run
from tests.tiny_models import write_tiny_bert

BATCH = padded([7, 3, 5], pad_id=0)
REAL = BATCH[2] > 0


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_tiny_bert(tmp_path_factory.mktemp("bert"))


def hidden(encoder, ids, positions, segments, key=None):
    return encoder(encoder.embed(ids), positions, segments, key)


def loss_and_gradients(encoder, ids, positions, segments, key=None):
    def loss(encoder):
        states = hidden(encoder, ids, positions, segments, key)
        return (states**3 * segments[..., None]).mean(), states

    return nnx.value_and_grad(loss, has_aux=True)(encoder)


def test_states_loss_and_gradients_equal_pytorch(folder, tmp_path):
    torch = pytest.importorskip("torch")
    from transformers import BertModel

    reference, mask = BertModel.from_pretrained(folder), torch.tensor(BATCH[2])
    their_states = reference(torch.tensor(BATCH[0]), mask).last_hidden_state
    their_loss = (their_states**3 * mask[..., None]).mean()
    their_loss.backward()

    encoder = load_encoder(folder, Compute())
    (loss, states), gradients = run(loss_and_gradients, encoder, *BATCH)
    assert_close(states[REAL], their_states.detach().numpy()[REAL])
    assert_close(loss, their_loss.item())
    assert_same_gradients(encoder, gradients, reference, save_encoder, tmp_path)


def test_packed_equals_padded(folder):
    encoder = load_encoder(folder, Compute())
    together = run(hidden, encoder, *packed(*BATCH))
    assert_close(together[0, : REAL.sum()], run(hidden, encoder, *BATCH)[REAL])


def test_remat_changes_nothing_and_a_row_of_padding_gives_no_nan(tmp_path):
    folder = write_tiny_bert(tmp_path, layers=1)
    batch = *padded([4, 0], pad_id=0), jax.random.key(0)
    plain, again = (
        jax.tree.leaves(run(loss_and_gradients, load_encoder(folder, Compute(remat=on)), *batch))
        for on in (False, True)
    )
    for ours, theirs in zip(again, plain, strict=True):
        assert np.isfinite(ours).all()
        assert_close(ours, theirs)


def test_dropout_follows_its_key_under_vmap(folder):
    keys = jax.vmap(jax.random.key)(np.array([0, 0, 1]))
    states = run(
        lambda encoder: jax.vmap(lambda key: hidden(encoder, *BATCH, key))(keys),
        load_encoder(folder, Compute()),
    )
    assert_close(states[0], states[1])
    assert np.abs(states[0] - states[2]).mean() > 0.1
