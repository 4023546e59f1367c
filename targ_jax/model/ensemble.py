"""Several selection heads that learn apart and answer together.

A head is small, and on little data what it learns depends much on where it started. The mean of a
few is more accurate than any one, and costs little beside the encoders.
"""

import jax
import jax.numpy as jnp
from flax import nnx

from targ_jax.model.head_layers import masked
from targ_jax.model.member import Member, Selection
from targ_jax.selection.candidates import CONTEXT
from targ_jax.selection.queries import Features
from targ_jax.settings import ModelSettings


class Ensemble(nnx.Module):
    """`members` is one `Member` whose parameters all have a leading axis M."""

    def __init__(self, settings: ModelSettings, text_width: int, rngs: nnx.Rngs) -> None:
        def member(key: jax.Array) -> Member:
            return Member(settings, text_width, nnx.Rngs(key))

        self.settings = settings
        self.members = jax.vmap(member)(jax.random.split(rngs(), settings.members))
        self.state_width = settings.members * self.members.state_width

    def __call__(
        self,
        turns: jax.Array,  # [B, J, D]
        factoids: jax.Array,  # [B, K, 3, D]
        features: Features,
        key: jax.Array | None = None,
    ) -> Selection:
        """Each member's findings, along a leading axis M."""
        keys = None if key is None else jax.random.split(key, self.settings.members)
        return jax.vmap(lambda one, key: one(turns, factoids, features, key))(self.members, keys)

    def pool(
        self, each: Selection, turns: jax.Array, factoids: jax.Array, features: Features
    ) -> Selection:
        """The members' mean probabilities, logits and attention, and their states side by side."""
        settings = self.settings
        spans = jax.nn.log_softmax(jax.nn.logsumexp(each.spans, axis=0), axis=(1, 2))
        if settings.uses_centroids:
            cosines = jnp.einsum("bd,bkd->bk", turns[:, 0], factoids[:, :, CONTEXT])
            fit = settings.head_weight * spans[..., 0] + settings.centroid_weight * cosines
            spans = spans.at[..., 0].set(_shared_out(spans[..., 0], fit, features.faq_topics))
        return Selection(
            spans=spans,
            seeks=each.seeks.mean(0),
            grounding=jax.nn.log_softmax(jax.nn.logsumexp(each.grounding, axis=0)),
            attention=each.attention.mean(0),
            states=jnp.concatenate(jnp.unstack(each.states), axis=-1),
        )


def _shared_out(scores: jax.Array, fit: jax.Array, topics: jax.Array) -> jax.Array:
    """Shares each topic's probability among its FAQs anew, by their fit. All are [B, K].

    The heads are good at following topics. What they learn of the FAQs within one carries over to
    a new domain less well than likeness to their centroids does.
    """

    def topic_total(x: jax.Array) -> jax.Array:
        return jax.nn.logsumexp(masked(x[:, None], topics[:, :, None] == topics[:, None]), axis=2)

    return jnp.where(topics > 0, topic_total(scores) + fit - topic_total(fit), scores)
