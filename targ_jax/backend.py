"""What a responder asks of JAX or PyTorch."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from targ_jax.encoding.encoder import SentenceEncoder
from targ_jax.generation.settings import Search
from targ_jax.selection.queries import Features


class Scores(NamedTuple):
    """The selector's findings. The prefix belongs to the best span, if there is a generator."""

    spans: Any  # float[B, K, L]: log-probabilities
    seeks: Any  # float[B]: logits
    attention: Any  # float[B, kinds, J, K]
    prefix: Any  # float[B, 1 + L, D]
    prefix_mask: Any  # bool[B, 1 + L]


class Prompts(NamedTuple):
    """What the generator is given."""

    source: Any  # int[B, S]
    prefix: Any  # float[B, 1 + L, D]
    mask: Any  # bool[B, 1 + L + S]: covers the prefix and then the source
    words: Any  # int[B, W]: tokens that a reply may use besides the search's vocabulary


class Backend(Protocol):
    """A trained model's arithmetic, with NumPy arrays going in and coming out."""

    word_embeddings: np.ndarray
    generator_width: int

    @property
    def turn_encoder(self) -> SentenceEncoder:
        """The head's, which knows the markers."""

    @property
    def knowledge_encoder(self) -> SentenceEncoder:
        """The same."""

    def batch_size(self, count: int, search: Search | None = None) -> int:
        """How many of `count` rows to send at a time, to `generate` if there is a search."""

    def select(self, turns: np.ndarray, factoids: np.ndarray, features: Features) -> Scores:
        """Scores encodings [B, J, D] against [B, K, 3, D]."""

    def generate(self, prompts: Prompts, search: Search) -> np.ndarray:
        """Tokens [B, beams, T], best first."""
