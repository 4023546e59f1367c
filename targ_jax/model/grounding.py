"""Predicts which factoid each turn was about."""

import jax
import jax.numpy as jnp
from flax import nnx

from targ_jax.model.head_layers import Dense, join, largest, masked, with_neighbours
from targ_jax.selection.layout import IN_DOCUMENT
from targ_jax.selection.queries import PAIR_FEATURES, Features
from targ_jax.settings import ModelSettings


class Grounder(nnx.Module):
    """Without token evidence, it has only the cosines of the encodings to go by."""

    def __init__(
        self, settings: ModelSettings, turn_width: int, factoid_width: int, rngs: nnx.Rngs
    ) -> None:
        self.settings = settings
        width = settings.width
        self.compare = Dense(2 * (3 + PAIR_FEATURES * settings.token_evidence), width, rngs)
        if settings.token_evidence:
            self.turn = Dense(turn_width, width, rngs)
            self.factoid = Dense(factoid_width, width, rngs)
        if settings.span_context:
            self.context = Dense(3 * width, width, rngs)
        self.score = Dense(width, 1, rngs)

    def __call__(
        self, cosines: jax.Array, turns: jax.Array, factoids: jax.Array, features: Features
    ) -> tuple[jax.Array, jax.Array]:
        """How each turn and candidate match, [B, J, K, W], and log-probabilities [B, J, K]."""
        valid = features.candidate_mask[:, None]
        matches = self.compare(3 * join(*_with_shortfall(cosines, features, self.settings)))
        if self.settings.token_evidence:
            matches += self.turn(turns)[:, :, None] + self.factoid(factoids)[:, None]
        matches = jax.nn.relu(matches)
        if self.settings.span_context:
            windows = with_neighbours(matches, features.follows[:, None], 1)
            matches += jax.nn.relu(self.context(windows))
        return matches, jax.nn.log_softmax(masked(self.score(matches)[..., 0], valid))


def beliefs(grounding: jax.Array, features: Features) -> jax.Array:
    """[B, J, K, 4]: the probability that the turn was about the candidate, and its logarithm;
    in a document, also whether it was about an earlier one, and about one nearby."""
    probability = jnp.exp(grounding)
    place = jnp.arange(probability.shape[-1])
    in_document = features.factoids[:, None, :, IN_DOCUMENT]
    earlier = probability @ jnp.sign(place - place[:, None]) * in_document
    nearby = probability @ (2 * 0.85 ** jnp.abs(place - place[:, None])) * in_document
    return jnp.stack([3 * probability, grounding.clip(min=-10) / 5, earlier, nearby], axis=-1)


def _with_shortfall(
    cosines: jax.Array, features: Features, settings: ModelSettings
) -> list[jax.Array]:
    """Each measure of likeness, and how far it falls short of the turn's best candidate."""
    valid = features.candidate_mask[:, None, :, None]
    parts = [cosines, cosines - largest(jnp.where(valid, cosines, -1), axis=2)[:, :, None]]
    if settings.token_evidence:
        best = jnp.where(valid, features.pairs, -1).max(axis=2, keepdims=True)
        parts += [features.pairs, features.pairs - best]
    return parts
