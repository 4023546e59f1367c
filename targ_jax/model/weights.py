"""Hugging Face model folders: finding them, loading them into our modules, and writing them."""

import re
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np
import safetensors
import safetensors.numpy
from flax import nnx

from targ_jax.errors import TargError
from targ_jax.model.architecture import (
    BartConfig,
    BertConfig,
    read_config,
    read_json_object,
    write_config,
)
from targ_jax.model.bart import FlaxBart
from targ_jax.model.layers import Compute
from targ_jax.model.transformer import Encoder

Tensors = dict[str, np.ndarray]

WEIGHTS = "model.safetensors"
SHARD_INDEX = "model.safetensors.index.json"
DOWNLOADS = [
    *(WEIGHTS, SHARD_INDEX, "model-*-of-*.safetensors", "config.json"),
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"),
    *("vocab.txt", "vocab.json", "merges.txt"),
]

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
    "BartEncoder": {},
    "BartForConditionalGeneration": {
        "encoder.embed_tokens.": "shared.",
        "shared.": "model.shared.",
        "encoder.": "model.encoder.",
        "decoder.": "model.decoder.",
    },
}

# Published checkpoints spell the same tensors in several ways. These patterns lead to one.
SPELLINGS = {
    r"^bert\.": "",
    r"LayerNorm\.gamma$": "LayerNorm.weight",
    r"LayerNorm\.beta$": "LayerNorm.bias",
    r"^(model\.)?(shared|lm_head|(en|de)coder\.embed_tokens)\.": "model.shared.",
    r"^(?=(en|de)coder\.(layers|embed_positions|layernorm_embedding)\.)": "model.",
}
# Task heads and bookkeeping, which are no part of the models here.
UNUSED = r"^(cls|classifier|classification_head|qa_outputs)\.|\.(position_ids|version)$"
# For modules whose weights are about to be read. Tracing real draws would take a second.
_NO_DRAWS: Any = types.SimpleNamespace(normal=jnp.zeros)


def resolve(name_or_folder: str | Path) -> Path:
    """A local folder as it is, or a hub model's folder, downloaded unless it is in the cache."""
    folder = Path(name_or_folder).expanduser()
    if not folder.is_dir():
        folder = _snapshot(str(name_or_folder))
    _weight_files(folder)
    return folder


def load_encoder(
    folder: str | Path, compute: Compute, *, pretrained: bool = True, seed: int = 0
) -> Encoder:
    """A BERT, or the encoder of a BART. Unless `pretrained`, only the folder's shape is used."""
    config = read_config(Path(folder))
    if not pretrained:
        return Encoder(config, compute, rngs=nnx.Rngs(seed))
    encoder = nnx.eval_shape(lambda: Encoder(config, compute, rngs=_NO_DRAWS))
    found = _read_checkpoint(Path(folder))
    if isinstance(config, BartConfig):
        found = {
            name.replace("model.shared.", "embed_tokens.").removeprefix("model.encoder."): tensor
            for name, tensor in found.items()
            if not name.startswith(("model.decoder.", "final_logits_bias"))
        }
    else:  # a BERT saved with a token-level head has no pooler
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


def save_encoder(encoder: Encoder, folder: str | Path) -> None:
    """Write a folder for transformers' BertModel or BartEncoder."""
    _save(encoder, Path(folder))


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


def read_tensors(path: str | Path) -> Tensors:
    """The contents of one safetensors file. NumPy knows bfloat16 because JAX is imported."""
    try:
        return safetensors.numpy.load_file(path)
    except (OSError, safetensors.SafetensorError) as error:
        raise TargError(f"{path}: cannot be read as safetensors ({error})") from error


def write_tensors(tensors: Tensors, path: str | Path) -> None:
    safetensors.numpy.save_file(tensors, path, metadata={"format": "pt"})


def _snapshot(name: str) -> Path:
    import huggingface_hub  # slow to import, and a local folder does not need it

    def fetch(offline: bool) -> Path:
        return Path(
            huggingface_hub.snapshot_download(
                name, allow_patterns=DOWNLOADS, local_files_only=offline
            )
        )

    try:
        cached = fetch(offline=True)
        _weight_files(cached)
        return cached
    except (OSError, ValueError, TargError):
        pass
    try:
        return fetch(offline=False)
    except Exception as error:  # the HTTP client's errors share no narrower base with the hub's
        raise TargError(
            f"{name}: not a folder, and could not be fetched from the Hugging Face hub "
            f"({type(error).__name__}); check the name, or give the folder of a local copy"
        ) from error


def _weight_files(folder: Path) -> list[Path]:
    if (folder / WEIGHTS).is_file():
        return [folder / WEIGHTS]
    if not (folder / SHARD_INDEX).is_file():
        raise TargError(f"{folder}: has no {WEIGHTS}; only safetensors weights can be loaded")
    shards = read_json_object(folder / SHARD_INDEX).get("weight_map")
    if not isinstance(shards, dict):
        raise TargError(f"{folder / SHARD_INDEX}: has no weight_map")
    return sorted({folder / str(name) for name in shards.values()})


def _read_checkpoint(folder: Path) -> Tensors:
    """All of a folder's tensors, each under its usual name."""
    found: Tensors = {}
    for path in _weight_files(folder):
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


def _save(model: Encoder | FlaxBart, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    rename = _stock_namer(model)
    write_tensors({rename(name): t for name, t in tensors(model).items()}, folder / WEIGHTS)
    write_config(model.config, _stock_class(model), folder)


def _stock_class(model: Encoder | FlaxBart) -> str:
    if isinstance(model, FlaxBart):
        return "BartForConditionalGeneration"
    return "BertModel" if isinstance(model.config, BertConfig) else "BartEncoder"


def _stock_namer(model: Encoder | FlaxBart) -> Callable[[str], str]:
    def rename(name: str) -> str:
        for ours, theirs in NAMES[_stock_class(model)].items():
            name = name.replace(ours, theirs)
        return name

    return rename


def _parameters(module: nnx.Module) -> dict[str, nnx.Param]:
    nodes = nnx.iter_graph(module)
    return {".".join(map(str, path)): node for path, node in nodes if isinstance(node, nnx.Param)}
