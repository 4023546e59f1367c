"""Replies from a BART: its cached decoder joined to the search."""

from typing import Any

import jax
import jax.numpy as jnp

from targ_jax.errors import TargError
from targ_jax.generation.drafting import DRAFT_TOKENS, drafted_search
from targ_jax.generation.search import Hypotheses, beam_search
from targ_jax.generation.settings import Search
from targ_jax.generation.vocabulary import narrow
from targ_jax.model import incremental
from targ_jax.model.bart import FlaxBart
from targ_jax.model.incremental import Cache, Memory


def generate(
    bart: FlaxBart,
    memory: jax.Array,  # [B, M, D]
    memory_mask: jax.Array,  # [B, M]
    words: jax.Array,  # [B, W], tokens that a row may write besides the search's vocabulary
    search: Search,
) -> Hypotheses:
    """Tokens [B, beams, max_tokens] and scores [B, beams], best first.

    Each hypothesis reads bos, words, eos, padding. A row with no memory only pads the batch: it
    gets padding and scores of minus infinity. Compile this with `search` static.
    """
    projected = _prepare(bart, memory, memory_mask, search)
    tokens, logits = narrow(bart, search, words)

    def step(
        cache: Cache, ids: jax.Array, parents: jax.Array, position: jax.Array
    ) -> tuple[jax.Array, Cache]:
        x = bart.encoder.embed(tokens[ids])
        hidden, cache = incremental.decode_step(bart, projected, cache, x, parents, position)
        return _forcing(logits(hidden), position, bart, search), cache

    best = beam_search(
        step,
        incremental.empty_cache(bart, len(memory), search.beams),
        incremental.grow_cache,
        memory_mask.any(axis=1),
        search,
        **_special_ids(bart),
    )
    return best._replace(tokens=tokens[best.tokens])


def generate_drafted(
    bart: FlaxBart,
    memory: jax.Array,  # [1, M, D]
    memory_mask: jax.Array,  # [1, M]
    words: jax.Array,  # [1, W]
    search: Search,
    text: jax.Array,  # [S], tokens that the reply is likely to repeat
) -> jax.Array:
    """The tokens [max_tokens] that `generate` gives for one row and one beam, but sooner."""
    projected = _prepare(bart, memory, memory_mask, search)
    tokens, logits = narrow(bart, search, words)

    def check(past: Any, ids: jax.Array, position: jax.Array) -> tuple[jax.Array, Any]:
        x = bart.encoder.embed(tokens[ids][None])
        hidden, past = incremental.decode_run(bart, projected, past, x, position)
        positions = position + jnp.arange(len(ids))[:, None]
        return _forcing(logits(hidden)[0], positions, bart, search), past

    room = search.max_tokens + DRAFT_TOKENS
    cache = incremental.grow_cache(incremental.empty_cache(bart, 1, 1), room)
    guesses = tokens.searchsorted(text).clip(max=len(tokens) - 1)
    return tokens[drafted_search(check, cache.past, guesses, search, **_special_ids(bart))]


def _prepare(bart: FlaxBart, memory: jax.Array, mask: jax.Array, search: Search) -> Memory:
    if search.max_tokens > bart.decoder.max_positions:
        raise TargError(
            f"search: max_tokens is {search.max_tokens}, "
            f"but the model has only {bart.decoder.max_positions} positions"
        )
    return incremental.project_memory(bart, memory, mask)


def _forcing(logits: jax.Array, position: jax.Array, bart: FlaxBart, search: Search) -> jax.Array:
    """Allows nothing but the begin token at first, and the end token at last."""
    token = jnp.where(position == 0, bart.bos_id, bart.eos_id)
    only = jnp.where(jnp.arange(logits.shape[-1]) == token, 0.0, -jnp.inf)
    return jnp.where((position == 0) | (position == search.max_tokens - 1), only, logits)


def _special_ids(bart: FlaxBart) -> dict[str, int]:
    return {"start_id": bart.decoder_start_id, "eos_id": bart.eos_id, "pad_id": bart.pad_id}
