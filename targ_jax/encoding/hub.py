"""Finds a pretrained model's folder, downloading it only if it is one that can be used."""

import contextlib
import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from targ_jax.encoding.architecture import read_config, read_json_object
from targ_jax.encoding.recipe import MODULES, Recipe
from targ_jax.errors import TargError
from targ_jax.retrying import retried

WEIGHTS = "model.safetensors"
_SHARD_INDEX = "model.safetensors.index.json"
_SETTINGS = ["config.json", MODULES, "*_Pooling/config.json", "*sentence_*.json"]
_DOWNLOADS = [
    *(*_SETTINGS, WEIGHTS, _SHARD_INDEX, "model-*-of-*.safetensors"),
    *("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"),
    *("vocab.txt", "vocab.json", "merges.txt", "generation_config.json"),
]


def resolve(name_or_folder: str | os.PathLike[str], *, is_encoder: bool = True) -> Path:
    """A local folder as it is, or a hub model's folder, downloaded unless it is in the cache.

    A name may end in a branch, tag or commit, as in "team/model@v2".
    """
    if (folder := Path(name_or_folder).expanduser()).is_dir():
        return _checked(folder)
    name, _, revision = str(name_or_folder).partition("@")
    with contextlib.suppress(TargError):
        cached = _checked(snapshot(name, _DOWNLOADS, True, revision))
        # Another program may have cached the weights without the recipe.
        if (cached / MODULES).exists() or not is_encoder:
            return cached
    _check_settings(snapshot(name, _SETTINGS, False, revision))
    return _checked(snapshot(name, _DOWNLOADS, False, revision))


def weight_files(folder: Path) -> list[Path]:
    if (folder / WEIGHTS).is_file():
        return [folder / WEIGHTS]
    if not (folder / _SHARD_INDEX).is_file():
        raise TargError(
            f"{folder}: has no {WEIGHTS}; only safetensors weights can be loaded. Name a revision "
            "that has them, as NAME@REVISION, or give a folder that transformers' save_pretrained "
            "wrote"
        )
    shards = read_json_object(folder / _SHARD_INDEX).get("weight_map")
    if not isinstance(shards, dict):
        raise TargError(f"{folder / _SHARD_INDEX}: has no weight_map")
    return sorted({folder / str(name) for name in shards.values()})


def read_tensors(path: str | Path, prefix: str = "") -> dict[str, np.ndarray]:
    """Those of a file's tensors whose names start so. NumPy knows bfloat16 once JAX is imported."""
    try:
        with safetensors.safe_open(path, "np") as file:
            names = file.keys()
            return {name: file.get_tensor(name) for name in names if name.startswith(prefix)}
    except (OSError, safetensors.SafetensorError) as error:
        raise TargError(f"{path}: cannot be read as safetensors ({error})") from error


def copy_encoder(source: Path, target: Path, link: bool) -> None:
    """Copies an encoder as it is, with its recipe, or links to its files if they will last."""
    target.mkdir(parents=True, exist_ok=True)
    for path in (*weight_files(source), source / "config.json", *source.glob(_SHARD_INDEX)):
        (os.symlink if link else shutil.copyfile)(path.resolve(), target / path.name)
    Recipe.read(source).write(target, read_config(source).encoder.width)


def _checked(folder: Path) -> Path:
    weight_files(folder)
    _check_settings(folder)
    return folder


def _check_settings(folder: Path) -> None:
    read_config(folder)
    Recipe.read(folder)


def snapshot(name: str, files: list[str], offline: bool, revision: str | None = None) -> Path:
    """The folder in the hub's cache that holds these files of a repository."""
    import huggingface_hub as hub  # slow to import; a local folder needs none of it
    from huggingface_hub.utils import validate_repo_id

    def download() -> str:
        options: dict[str, Any] = {"allow_patterns": files, "local_files_only": offline}
        return hub.snapshot_download(name, revision=revision or None, **options)

    try:
        validate_repo_id(name)
        return Path(download() if offline or hub.is_offline_mode() else retried(download))
    except Exception as error:  # the HTTP client's errors share no narrower base with the hub's
        raise TargError(
            f"{name}: not a folder, and could not be fetched from the Hugging Face hub "
            f"({type(error).__name__}); check the name, or give the folder of a local copy"
        ) from error
