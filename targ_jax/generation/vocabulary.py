"""Narrows the tokens that a search considers, which spares much of each step's work.

The search then runs on places in a short list of tokens. The list ascends, and starts with all of
BART's special tokens, so their places are their ids.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from targ_jax.generation.settings import Search
from targ_jax.model.bart import FlaxBart
from targ_jax.model.layers import project


class Vocabulary(NamedTuple):
    tokens: jax.Array  # int[N]
    logits: Callable[[jax.Array], jax.Array]  # of hidden states [B, K, D], as [B, K, N]


def narrow(bart: FlaxBart, search: Search, words: jax.Array) -> Vocabulary:
    """Each row may write the search's vocabulary, and its own `words` [B, W]."""
    size = bart.config.vocab_size
    shared = np.arange(size) <= max(bart.decoder_start_id, bart.bos_id, bart.eos_id, bart.pad_id)
    shared |= search.allows(size)
    allowed = jax.vmap(lambda own: jnp.asarray(shared).at[own].set(True))(words)
    count = min(int(shared.sum()) + words.size, size)
    (places,) = jnp.nonzero(allowed.any(axis=0), size=count, fill_value=size)
    allowed = allowed.at[:, places].get(mode="fill", fill_value=False)
    tokens = places.clip(max=size - 1)
    table = bart.encoder.embed_tokens(tokens).astype(bart.compute.dtype)
    bias = jnp.where(allowed, jnp.take(bart.final_logits_bias[0], tokens), -jnp.inf)[:, None]
    return Vocabulary(tokens, lambda hidden: project(hidden, table, bart.compute.dtype) + bias)
