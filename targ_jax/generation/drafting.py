"""Greedy search for one reply, several tokens a step.

A step for one reply waits on memory, so checking N tokens costs little more than writing one.
Replies repeat their source and each other, so the next tokens are guessed from such a text. A guess
is kept only as far as it is what the model would have written: the text changes the speed alone.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from targ_jax.generation.settings import Search

DRAFT_TOKENS = 7
_CONTEXT_TOKENS = 4

# (cache, ids [N], the position of the first) -> (logits [N, V] of the token after each, cache)
Check = Callable[[Any, jax.Array, jax.Array], tuple[jax.Array, Any]]


class _State(NamedTuple):
    tokens: jax.Array  # the start token, then the reply, then scrap
    length: jax.Array  # of the reply
    ended: jax.Array
    cache: Any


def drafted_search(
    check: Check,
    cache: Any,  # with room for `search.max_tokens + DRAFT_TOKENS` tokens
    text: jax.Array,  # int[S]: what guesses are taken from, the likelier first
    search: Search,
    *,
    start_id: int,
    eos_id: int,
    pad_id: int,
) -> jax.Array:
    """The reply's tokens, int[T], as `beam_search` with one beam gives them."""
    offsets = jnp.arange(1 + DRAFT_TOKENS)

    def advance(state: _State) -> _State:
        draft = _guess(text, state.tokens, state.length)
        ids = jnp.concatenate([state.tokens[state.length][None], draft])
        logits, cache = check(state.cache, ids, state.length)
        lengths = state.length + 1 + offsets
        banned = (lengths <= search.min_tokens)[:, None] & (jnp.arange(logits.shape[1]) == eos_id)
        written = jnp.where(banned, -jnp.inf, logits).argmax(axis=1)
        ends = (written == eos_id) | (lengths == search.max_tokens)
        last = jnp.argmax(ends | jnp.append(written[:-1] != draft, True))
        tokens = jax.lax.dynamic_update_slice(state.tokens, written, (state.length + 1,))
        return _State(tokens, lengths[last], ends[last], cache)

    tokens = jnp.full(1 + search.max_tokens + DRAFT_TOKENS, start_id)
    state = _State(tokens, jnp.int32(0), jnp.bool(False), cache)
    state = jax.lax.while_loop(lambda state: ~state.ended, advance, state)
    places = jnp.arange(search.max_tokens)
    return jnp.where(places < state.length, state.tokens[1 + places], pad_id)


def _guess(text: jax.Array, tokens: jax.Array, last: jax.Array) -> jax.Array:
    """What follows the first place in the text that best matches the newest tokens."""
    backs = range(_CONTEXT_TOKENS)
    same = jnp.stack(
        [jnp.roll(text, back) == tokens[jnp.maximum(last - back, 0)] for back in backs]
    )
    place = jnp.argmax(jnp.cumprod(same, axis=0).sum(axis=0))
    return text.at[place + 1 + jnp.arange(DRAFT_TOKENS)].get(mode="clip")
