"""How a sentence encoder was published to be used: its pooling, prompts and length.

They are read from, and written to, the files of sentence-transformers.
"""

import dataclasses
import json
import re
from pathlib import Path
from typing import Any

import msgspec

from targ_jax.data.files import read_json
from targ_jax.errors import TargError

MODULES = "modules.json"
_PROMPTS = "config_sentence_transformers.json"
_LENGTH = "sentence_bert_config.json"
_POOLING = "1_Pooling"
_POOLINGS = {"cls_token": "cls", "mean_tokens": "mean"}
_E5 = re.compile(r"\be5-(small|base|large)(?!-instruct)")  # whose prompts only its card gives


class _Module(msgspec.Struct):
    path: str
    type: str


class _Prompts(msgspec.Struct):
    prompts: dict[str, str | None] = {}


class _Length(msgspec.Struct):
    max_seq_length: int | None = None
    do_lower_case: bool = False


@dataclasses.dataclass(frozen=True)
class Recipe:
    """The defaults are those of a model that was published without one."""

    pooling: str = "mean"
    query_prompt: str = ""
    passage_prompt: str = ""
    max_tokens: int | None = None
    lower_case: bool = False

    @classmethod
    def read(cls, folder: Path) -> "Recipe":
        """Refuses a recipe that would not be followed to the letter."""
        prompts = _read(folder / _PROMPTS, _Prompts).prompts
        query = prompts.get("query") or ""
        passage = next(filter(None, map(prompts.get, ("document", "passage", "corpus"))), "")
        if not (query or passage or (folder / _PROMPTS).exists()) and _E5.search(_name(folder)):
            query, passage = "query: ", "passage: "
        pooling = "mean"
        for module in _read(folder / MODULES, list[_Module]):
            kind = module.type.rpartition(".")[2]
            if kind == "Pooling":
                pooling = _pooling(folder / module.path / "config.json", bool(query or passage))
            elif kind not in ("Transformer", "Normalize"):
                raise TargError(f"{folder / MODULES}: its {kind} module is not supported")
        length = _read(folder / _LENGTH, _Length)
        return cls(pooling, query, passage, length.max_seq_length, length.do_lower_case)

    def write(self, folder: Path, width: int) -> None:
        modules = enumerate([("", "Transformer"), (_POOLING, "Pooling")])
        modes = {f"pooling_mode_{key}": mode == self.pooling for key, mode in _POOLINGS.items()}
        files = {
            MODULES: [
                {
                    "idx": n,
                    "name": str(n),
                    "path": path,
                    "type": f"sentence_transformers.models.{of}",
                }
                for n, (path, of) in modules
            ],
            f"{_POOLING}/config.json": {"word_embedding_dimension": width, **modes},
            _PROMPTS: {"prompts": {"query": self.query_prompt, "document": self.passage_prompt}},
            _LENGTH: {"max_seq_length": self.max_tokens, "do_lower_case": self.lower_case},
        }
        (folder / _POOLING).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (folder / name).write_text(json.dumps(content, indent=2) + "\n")


def _name(folder: Path) -> str:
    """In the hub's cache, a model's files are in `NAME/snapshots/COMMIT`."""
    return (folder.parent.parent if folder.parent.name == "snapshots" else folder).name


def _read(path: Path, shape: Any) -> Any:
    return read_json(path, shape) if path.exists() else shape()


def _pooling(path: Path, has_prompts: bool) -> str:
    settings = read_json(path, dict[str, Any])
    flags = [key.removeprefix("pooling_mode_") for key, on in settings.items() if on is True]
    modes = [_POOLINGS.get(flag, flag) for flag in flags if flag != "include_prompt"]
    mode = settings.get("pooling_mode") or " and ".join(modes) or "mean"
    if mode not in _POOLINGS.values():
        raise TargError(f"{path}: pools by {mode}; only cls and mean are supported")
    if has_prompts and mode == "mean" and not settings.get("include_prompt", True):
        raise TargError(f"{path}: leaves the prompt out of its mean, which is not supported")
    return mode
