"""What a search is asked to do. Free of JAX, so that the PyTorch side can share it."""

import dataclasses
import re
from pathlib import Path
from typing import Any

import numpy as np

from targ_jax.encoding.architecture import read_json_object
from targ_jax.errors import TargError

_OF_DECODING = re.compile(
    r"beam|penalty|ngram|stopping|sample|temperature|top_[kp]|suppress|bad_words"
    r"|^(min|max)_(length|new_tokens)"
)


@dataclasses.dataclass(frozen=True)
class Search:
    beams: int = 4  # 1 is greedy
    max_tokens: int = 128  # counts the begin and end tokens
    length_penalty: float = 1.0  # a score is log-probability / length ** length_penalty
    min_tokens: int = 0  # before the end token; counts the begin token
    # The tokens that any reply may use, besides those of its source. If empty, it may use all.
    vocabulary: tuple[int, ...] = dataclasses.field(default=(), repr=False)

    def __post_init__(self) -> None:
        if self.beams < 1:
            raise TargError(f"search: beams is {self.beams}; it must be at least 1")
        if self.max_tokens < 2:
            raise TargError(f"search: max_tokens is {self.max_tokens}; it must be at least 2")
        if not 0 <= self.min_tokens < self.max_tokens:
            raise TargError(
                f"search: min_tokens is {self.min_tokens}; it must be 0 to {self.max_tokens - 1}"
            )

    def allows(self, size: int) -> np.ndarray:
        """bool[size]: whether each of a model's tokens is in the vocabulary."""
        return np.isin(np.arange(size), self.vocabulary) | (not self.vocabulary)


def published_settings(folder: Path) -> dict[str, Any]:
    """How a pretrained generator asks to be decoded, in either of the files that may say."""
    paths = (folder / name for name in ("config.json", "generation_config.json"))
    fields = {k: v for path in paths if path.exists() for k, v in read_json_object(path).items()}
    return {name: value for name, value in fields.items() if _OF_DECODING.search(name)}


def generation_config(search: Search, bart: Any) -> dict[str, Any]:
    """The arguments of transformers' GenerationConfig for the same search, given BART's config."""
    settings = {
        "num_beams": search.beams,
        "max_new_tokens": search.max_tokens,
        "min_new_tokens": search.min_tokens,
        "do_sample": False,
        "no_repeat_ngram_size": 0,
        "pad_token_id": bart.pad_token_id,
        "bos_token_id": bart.bos_token_id,
        "eos_token_id": bart.eos_token_id,
        "decoder_start_token_id": bart.decoder_start_token_id,
        "forced_bos_token_id": bart.bos_token_id,
        "forced_eos_token_id": bart.eos_token_id,
    }
    if search.beams == 1:  # transformers refuses to save beam settings for a greedy search
        return settings
    return settings | {"length_penalty": search.length_penalty, "early_stopping": True}
