"""From each candidate's state to the probability of each span."""

import jax
import jax.numpy as jnp
from flax import nnx

from targ_jax.model.head_layers import Dense, masked, reaches, with_neighbours
from targ_jax.model.layers import dropout, split_key
from targ_jax.selection.queries import Features
from targ_jax.settings import DILATIONS, ModelSettings

_DROPOUT = 0.2


class Spans(nnx.Module):
    """Equations (6) and (7) or, with span context, one softmax over whole spans.

    The reply's span is often next to the one that the user's words match, which no score of a
    factoid on its own can say. So states first pass along the document, through convolutions.
    """

    def __init__(self, settings: ModelSettings, width: int, rngs: nnx.Rngs) -> None:
        self.settings = settings
        self.boundaries = Dense(width, 2, rngs)
        if settings.span_context:
            self.gather = nnx.List([Dense(3 * width, width, rngs) for _ in DILATIONS])
            self.mix = nnx.List([Dense(width, width, rngs) for _ in DILATIONS])
            self.first = Dense(width, width, rngs)
            self.last = Dense(width, width, rngs)
            self.length = nnx.Param(0.3 * rngs.normal((settings.max_span_factoids, width)))
            self.score = Dense(width, 1, rngs)

    def __call__(
        self, states: jax.Array, features: Features, key: jax.Array | None
    ) -> tuple[jax.Array, jax.Array]:
        """Log-probabilities [B, K, L], and the states [B, K, W] that they were read from."""
        lengths, in_context = self.settings.max_span_factoids, self.settings.span_context
        if in_context:
            layers = zip(
                self.gather, self.mix, DILATIONS, split_key(key, len(DILATIONS)), strict=True
            )
            for gather, mix, step, layer_key in layers:
                hidden = jax.nn.relu(gather(with_neighbours(states, features.follows, step)))
                states += mix(dropout(hidden, _DROPOUT, layer_key))

        valid = features.candidate_mask[..., None]
        start, end = jnp.unstack(
            jax.nn.log_softmax(masked(self.boundaries(states), valid), 1), axis=2
        )
        scores = start[..., None] + _at_each_end(end, lengths)
        valid &= jnp.stack([reaches(features.follows, n) for n in range(lengths)], axis=-1)
        if not in_context:
            return masked(scores, valid), states
        whole = self.first(states)[:, :, None] + _at_each_end(self.last(states), lengths)
        scores += self.score(jax.nn.relu(whole + self.length[...]))[..., 0]
        return jax.nn.log_softmax(masked(scores, valid), axis=(1, 2)), states


def _at_each_end(x: jax.Array, lengths: int) -> jax.Array:
    """[B, K, ...] as [B, K, L, ...]: its value at the last factoid of each span."""
    return jnp.stack([jnp.roll(x, -extra, axis=1) for extra in range(lengths)], axis=2)
