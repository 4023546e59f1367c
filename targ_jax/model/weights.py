"""Hugging Face model folders: loading them into our modules, and writing them."""

import re
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np
import safetensors.numpy
from flax import nnx

from targ_jax.encoding.architecture import (
    BartConfig,
    BertConfig,
    ModernBertConfig,
    read_config,
    write_config,
)
from targ_jax.encoding.hub import WEIGHTS, read_tensors, weight_files
from targ_jax.encoding.recipe import Recipe
from targ_jax.errors import TargError
from targ_jax.model.bart import FlaxBart
from targ_jax.model.layers import Compute
from targ_jax.model.modernbert import ModernBert
from targ_jax.model.pooling import TextEncoder
from targ_jax.model.transformer import Encoder

Tensors = dict[str, np.ndarray]

_ENCODER_CLASSES = {
    "bert": "BertModel",
    "roberta": "RobertaModel",
    "xlm-roberta": "XLMRobertaModel",
    "modernbert": "ModernBertModel",
    "bart": "BartEncoder",
}
# For each class of transformers, the replacements that turn our tensor names into its own.
NAMES = {
    "BertModel": {
        "embed_tokens.": "embeddings.word_embeddings.",
        "embed_positions.": "embeddings.position_embeddings.",
        "embed_token_types.": "embeddings.token_type_embeddings.",
        "layernorm_embedding.": "embeddings.LayerNorm.",
        "layers.": "encoder.layer.",
        "self_attn.q_proj.": "attention.self.query.",
        "self_attn.k_proj.": "attention.self.key.",
        "self_attn.v_proj.": "attention.self.value.",
        "self_attn.out_proj.": "attention.output.dense.",
        "self_attn_layer_norm.": "attention.output.LayerNorm.",
        "fc1.": "intermediate.dense.",
        "fc2.": "output.dense.",
        "final_layer_norm.": "output.LayerNorm.",
        "pooler.": "pooler.dense.",
    },
    "ModernBertModel": {
        "embed_tokens.": "embeddings.tok_embeddings.",
        "layernorm_embedding.": "embeddings.norm.",
        "qkv_proj.": "attn.Wqkv.",
        "out_proj.": "attn.Wo.",
        "fc1.": "mlp.Wi.",
        "fc2.": "mlp.Wo.",
    },
    "BartEncoder": {},
    "BartForConditionalGeneration": {
        "encoder.embed_tokens.": "shared.",
        "shared.": "model.shared.",
        "encoder.": "model.encoder.",
        "decoder.": "model.decoder.",
    },
}
NAMES["RobertaModel"] = NAMES["XLMRobertaModel"] = NAMES["BertModel"]

# Published checkpoints spell the same tensors in several ways. These patterns lead to one.
SPELLINGS = {
    r"^(bert\.|roberta\.|model\.(?=embeddings|layers|final_norm))": "",
    r"LayerNorm\.gamma$": "LayerNorm.weight",
    r"LayerNorm\.beta$": "LayerNorm.bias",
    r"^(model\.)?(shared|lm_head|(en|de)coder\.embed_tokens)\.": "model.shared.",
    r"^(?=(en|de)coder\.(layers|embed_positions|layernorm_embedding)\.)": "model.",
}
# Task heads and bookkeeping, which are no part of the models here.
UNUSED = (
    r"^(cls|classifier|classification_head|qa_outputs|head)\.|\.(position_ids|version)$"
    r"|^lm_head\.(?!weight)|^decoder\.(weight|bias)$"
)
# For modules whose weights are about to be read. Tracing real draws would take a second.
_NO_DRAWS: Any = types.SimpleNamespace(normal=jnp.zeros)


def load_encoder(
    folder: str | Path, compute: Compute, *, pretrained: bool = True, seed: int = 0
) -> TextEncoder:
    """The folder's encoder, with its recipe. Unless `pretrained`, its weights are random."""
    config = read_config(Path(folder))

    def build(rngs: nnx.Rngs) -> TextEncoder:
        kind: Any = ModernBert if isinstance(config, ModernBertConfig) else Encoder
        encoder = kind(config, compute, rngs=rngs)
        encoder.recipe = Recipe.read(Path(folder))
        return encoder

    if not pretrained:
        return build(nnx.Rngs(seed))
    encoder = nnx.eval_shape(lambda: build(_NO_DRAWS))
    found = _read_checkpoint(Path(folder))
    if isinstance(config, BartConfig):
        found = {
            name.replace("model.shared.", "embed_tokens.").removeprefix("model.encoder."): tensor
            for name, tensor in found.items()
            if not name.startswith(("model.decoder.", "final_logits_bias"))
        }
    elif isinstance(config, BertConfig):  # saved with a token-level head, it has no pooler
        found.setdefault("pooler.dense.weight", np.zeros((encoder.width, encoder.width)))
        found.setdefault("pooler.dense.bias", np.zeros(encoder.width))
    fill(encoder, found, str(folder), _stock_namer(encoder))
    return encoder


def load_bart(folder: str | Path, compute: Compute) -> FlaxBart:
    config = read_config(Path(folder))
    if not isinstance(config, BartConfig):
        raise TargError(f"{folder}: holds a {config.model_type} model, where a BART is needed")
    bart = nnx.eval_shape(lambda: FlaxBart(config, compute, rngs=_NO_DRAWS))
    found = _read_checkpoint(Path(folder))
    found.setdefault("final_logits_bias", np.zeros((1, config.vocab_size)))  # as in bart-base
    fill(bart, found, str(folder), _stock_namer(bart))
    return bart


def save_encoder(encoder: TextEncoder, folder: str | Path) -> None:
    """Write a folder for transformers, and for sentence-transformers."""
    _save(encoder, Path(folder))
    encoder.recipe.write(Path(folder), encoder.width)


def save_bart(bart: FlaxBart, folder: str | Path) -> None:
    """Write a folder for transformers' BartForConditionalGeneration."""
    _save(bart, Path(folder))


def tensors(module: nnx.Module) -> Tensors:
    """A module's parameters on the host, by dotted attribute path."""
    return {name: np.asarray(p[...], order="C") for name, p in _parameters(module).items()}


def fill(
    module: nnx.Module, tensors: Tensors, origin: str, rename: Callable[[str], str] = str
) -> None:
    """Set every parameter of a module, which may be abstract, to a float32 NumPy array.

    `rename` turns a dotted attribute path into its name in `tensors`.
    """
    wanted = {rename(name): parameter for name, parameter in _parameters(module).items()}
    faults = {
        "missing": [name for name in wanted if name not in tensors],
        "surplus": [name for name in tensors if name not in wanted],
        "misshapen": [
            f"{name} {tensors[name].shape} instead of {parameter.shape}"
            for name, parameter in wanted.items()
            if name in tensors and tensors[name].shape != parameter.shape
        ],
    }
    if listed := [f"{fault}: {', '.join(names)}" for fault, names in faults.items() if names]:
        raise TargError(f"{origin}: the tensors do not fit the model; {'; '.join(listed)}")
    for name, parameter in wanted.items():
        parameter.set_value(np.asarray(tensors[name], jnp.float32))


def write_tensors(tensors: Tensors, path: str | Path) -> None:
    safetensors.numpy.save_file(tensors, path, metadata={"format": "pt"})


def _read_checkpoint(folder: Path) -> Tensors:
    """All of a folder's tensors, each under its usual name."""
    found: Tensors = {}
    for path in weight_files(folder):
        for written, tensor in read_tensors(path).items():
            if re.search(UNUSED, written):
                continue
            name = written
            for pattern, replacement in SPELLINGS.items():
                name = re.sub(pattern, replacement, name)
            if name in found and not np.array_equal(found[name], tensor):
                raise TargError(f"{path}: {written} differs from another copy of {name}")
            found[name] = tensor
    return found


def _save(model: TextEncoder | FlaxBart, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rename = _stock_namer(model)
    write_tensors({rename(name): t for name, t in tensors(model).items()}, folder / WEIGHTS)
    write_config(model.config, _stock_class(model), folder)


def _stock_class(model: TextEncoder | FlaxBart) -> str:
    if isinstance(model, FlaxBart):
        return "BartForConditionalGeneration"
    return _ENCODER_CLASSES[model.config.model_type]


def _stock_namer(model: TextEncoder | FlaxBart) -> Callable[[str], str]:
    def rename(name: str) -> str:
        for ours, theirs in NAMES[_stock_class(model)].items():
            name = name.replace(ours, theirs)
        return name

    return rename


def _parameters(module: nnx.Module) -> dict[str, nnx.Param]:
    nodes = nnx.iter_graph(module)
    return {".".join(map(str, path)): node for path, node in nodes if isinstance(node, nnx.Param)}
