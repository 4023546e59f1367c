"""Beam search as one compiled loop. With one beam it is greedy search.

The rules are those of transformers with `early_stopping=True`: a hypothesis finishes when its end
token is among the K best continuations, and a row stops once K hypotheses have finished.

B batch, K beams, T most tokens, V vocabulary.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from targ_jax.generation.settings import Search

# (cache, last ids [B, K], the beam each continues [B, K], position) -> (logits [B, K, V], cache)
Step = Callable[[Any, jax.Array, jax.Array, jax.Array], tuple[jax.Array, Any]]

# A step reads the whole cache, and most replies are short. So the cache starts with room for this
# many tokens and doubles when it is full, at the price of one compiled loop for each size.
FIRST_CAPACITY = 32


class Hypotheses(NamedTuple):
    tokens: jax.Array  # [B, K, T]
    scores: jax.Array  # [B, K], minus infinity where there is no hypothesis


class _State(NamedTuple):
    position: jax.Array
    live: Hypotheses  # scored by log-probability
    finished: Hypotheses  # scored with the length penalty, best first
    ids: jax.Array  # [B, K], the last token of each live hypothesis
    parents: jax.Array  # [B, K], the beam that it continued
    searching: jax.Array  # [B]
    cache: Any


def beam_search(
    step: Step,
    cache: Any,
    grow: Callable[[Any, int], Any],  # gives the cache room for this many tokens
    wanted: jax.Array,  # [B], false for rows that only pad the batch
    search: Search,
    *,
    start_id: int,
    eos_id: int,
    pad_id: int,
) -> Hypotheses:
    """Each row's finished hypotheses, best first, without the start token."""
    beams = search.beams

    def advance(state: _State) -> _State:
        logits, cache = step(state.cache, state.ids, state.parents, state.position)
        length = state.position + 1
        banned = jnp.where(length <= search.min_tokens, eos_id, -1)
        scores, parents, ids = _best_continuations(state.live.scores, logits, banned)
        tokens = _take(state.live.tokens, parents).at[:, :, state.position].set(ids)

        ends = (ids == eos_id) | (length == search.max_tokens)
        finishing = ends & (jnp.arange(2 * beams) < beams) & state.searching[:, None]
        final_scores = jnp.where(finishing, scores / length**search.length_penalty, -jnp.inf)
        finished = _merge(state.finished, Hypotheses(tokens, final_scores))

        scores, kept = jax.lax.top_k(jnp.where(ends, -jnp.inf, scores), beams)
        room = jnp.isneginf(finished.scores[:, -1])
        return _State(
            position=length,
            live=Hypotheses(_take(tokens, kept), scores),
            finished=finished,
            ids=_take(ids, kept),
            parents=_take(parents, kept),
            searching=state.searching & room & jnp.isfinite(scores[:, 0]),
            cache=cache,
        )

    def finish(state: _State, capacity: int) -> Hypotheses:
        state = jax.lax.while_loop(
            lambda state: state.searching.any() & (state.position < capacity),
            advance,
            state._replace(cache=grow(state.cache, min(capacity, search.max_tokens))),
        )
        if capacity >= search.max_tokens:
            return state.finished
        return jax.lax.cond(
            state.searching.any(), lambda: finish(state, 2 * capacity), lambda: state.finished
        )

    shape = len(wanted), beams
    nothing = Hypotheses(jnp.full((*shape, search.max_tokens), pad_id), jnp.full(shape, -jnp.inf))
    state = _State(
        position=jnp.int32(0),
        live=nothing._replace(scores=nothing.scores.at[:, 0].set(0)),
        finished=nothing,
        ids=jnp.full(shape, start_id),
        parents=jnp.zeros(shape, jnp.int32),
        searching=wanted,
        cache=cache,
    )
    return finish(state, FIRST_CAPACITY)


def _best_continuations(
    scores: jax.Array, logits: jax.Array, banned: jax.Array
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Scores, beams and ids [B, 2K], best first: enough to leave K even if every beam ends."""
    rows, beams, vocabulary = logits.shape
    totals = scores[..., None] + jax.nn.log_softmax(logits)
    totals = jnp.where(jnp.arange(vocabulary) == banned, -jnp.inf, totals)
    best, places = jax.lax.top_k(totals.reshape(rows, -1), 2 * beams)
    return best, *jnp.divmod(places, vocabulary)


def _merge(old: Hypotheses, new: Hypotheses) -> Hypotheses:
    """The K best of both. Ties go to the old, so that an empty place stays padding."""
    scores, kept = jax.lax.top_k(jnp.hstack([old.scores, new.scores]), old.scores.shape[1])
    return Hypotheses(_take(jnp.hstack([old.tokens, new.tokens]), kept), scores)


def _take(x: jax.Array, beams: jax.Array) -> jax.Array:
    """From each row of x [B, N, ...], the entries that beams [B, K] names."""
    return jax.vmap(lambda row, chosen: row[chosen])(x, beams)
