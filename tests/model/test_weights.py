import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from targ_jax.encoding.hub import read_tensors, resolve
from targ_jax.errors import TargError
from targ_jax.model import weights
from targ_jax.model.transformer import Compute, Linear
from targ_jax.model.weights import load_bart, load_encoder, tensors
from tests.tiny_models import (
    WIDTH,
    write_tiny_bart,
    write_tiny_bert,
    write_tiny_modernbert,
    write_tiny_roberta,
)


def assert_same_weights(ours, theirs):
    np.testing.assert_equal(tensors(ours), tensors(theirs))


def rewrite(folder, change):
    path = folder / "model.safetensors"
    weights.write_tensors(change(read_tensors(path)), path)


@pytest.mark.parametrize(
    ("write", "load", "save", "stock_class"),
    [
        (write_tiny_bert, load_encoder, weights.save_encoder, "AutoModel"),
        (write_tiny_modernbert, load_encoder, weights.save_encoder, "AutoModel"),
        (write_tiny_roberta, load_encoder, weights.save_encoder, "AutoModel"),
        (write_tiny_bart, load_encoder, weights.save_encoder, "BartEncoder"),
        (write_tiny_bart, load_bart, weights.save_bart, "BartForConditionalGeneration"),
    ],
)
def test_round_trip_through_transformers_is_exact(tmp_path, write, load, save, stock_class):
    pytest.importorskip("torch")
    from transformers import AutoModel
    from transformers.models.bart import modeling_bart

    model = load(write(tmp_path / "first"), Compute())
    save(model, tmp_path / "ours")
    assert_same_weights(load(tmp_path / "ours", Compute()), model)

    stock = AutoModel if stock_class == "AutoModel" else getattr(modeling_bart, stock_class)
    reference, faults = stock.from_pretrained(tmp_path / "ours", output_loading_info=True)
    assert not any(faults.values())
    reference.save_pretrained(tmp_path / "theirs", max_shard_size="100KB")
    assert len(list((tmp_path / "theirs").glob("*.safetensors"))) > 1
    assert_same_weights(load(resolve(tmp_path / "theirs"), Compute()), model)


@pytest.mark.parametrize("dtype", [np.float16, jnp.bfloat16])
def test_half_precision_files_load_as_float32_on_the_host(tmp_path, dtype):
    exact = tensors(load_encoder(write_tiny_bert(tmp_path), Compute()))
    rewrite(tmp_path, lambda found: {name: t.astype(dtype) for name, t in found.items()})
    encoder = load_encoder(tmp_path, Compute())
    table = encoder.embed_tokens.weight.get_value()
    assert (type(table), table.dtype) == (np.ndarray, np.float32)
    np.testing.assert_equal(tensors(encoder), {n: t.astype(dtype) for n, t in exact.items()})


def test_bert_with_a_head_and_the_old_names_of_norms(tmp_path):
    def old(name):
        return "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")

    encoder = load_encoder(write_tiny_bert(tmp_path), Compute())
    extras = {"cls.predictions.bias": np.ones(3), "bert.embeddings.position_ids": np.arange(3)}
    rewrite(tmp_path, lambda found: {old(name): t for name, t in found.items()} | extras)
    assert_same_weights(load_encoder(tmp_path, Compute()), encoder)


def test_bart_without_prefix_and_with_its_table_under_another_name(tmp_path):
    def bare(name):
        return name.removeprefix("model.").replace("shared", "decoder.embed_tokens")

    bart = load_bart(write_tiny_bart(tmp_path), Compute())
    rewrite(tmp_path, lambda found: {bare(name): t for name, t in found.items()})
    assert_same_weights(load_bart(tmp_path, Compute()), bart)
    assert_same_weights(load_encoder(tmp_path, Compute()), bart.encoder)


def test_an_untied_copy_of_the_table_is_refused(tmp_path):
    write_tiny_bart(tmp_path)
    rewrite(tmp_path, lambda found: found | {"lm_head.weight": found["model.shared.weight"] + 1})
    with pytest.raises(TargError, match="differs from another copy"):
        load_bart(tmp_path, Compute())


def test_one_error_lists_every_tensor_that_does_not_fit(tmp_path):
    def spoil(found):
        found["stray"] = found.pop("encoder.layer.0.output.dense.bias")
        return found | {"pooler.dense.bias": np.ones(3)}

    rewrite(write_tiny_bert(tmp_path), spoil)
    with pytest.raises(TargError) as error:
        load_encoder(tmp_path, Compute())
    assert str(error.value) == (
        f"{tmp_path}: the tensors do not fit the model; "
        "missing: encoder.layer.0.output.dense.bias; surplus: stray; "
        f"misshapen: pooler.dense.bias (3,) instead of ({WIDTH},)"
    )


def test_wrong_damaged_and_absent_files_are_named(tmp_path):
    path = write_tiny_bert(tmp_path) / "model.safetensors"
    with pytest.raises(TargError, match="holds a bert model"):
        load_bart(tmp_path, Compute())
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(TargError, match=r"model\.safetensors: cannot be read"):
        load_encoder(tmp_path, Compute())
    path.unlink()
    with pytest.raises(TargError, match=r"has no model\.safetensors"):
        resolve(tmp_path)


def test_an_encoder_that_is_not_pretrained_depends_on_its_seed_alone(tmp_path):
    (write_tiny_bert(tmp_path, layers=1) / "model.safetensors").unlink()
    first, again, other = (
        load_encoder(tmp_path, Compute(), pretrained=False, seed=seed) for seed in (0, 0, 1)
    )
    assert_same_weights(first, again)
    assert (first.embed_tokens.weight[...] != other.embed_tokens.weight[...]).all()


def test_fill_inverts_tensors():
    def build():
        return nnx.List([Linear(2, 3, rngs=nnx.Rngs(0))])

    built, abstract = build(), nnx.eval_shape(build)
    assert set(tensors(built)) == {"0.weight", "0.bias"}
    weights.fill(abstract, tensors(built), "here")
    assert_same_weights(abstract, built)
