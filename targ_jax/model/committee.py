"""Several selection heads that learn apart and answer together.

A head is small, and on little data what it learns depends much on where it started. The mean of a
few is more accurate than any one, and costs little beside the encoders.
"""

import jax
import jax.numpy as jnp
from flax import nnx

from targ_jax.features.catalog import CONTEXT
from targ_jax.features.queries import NAME_CREDIT, Features
from targ_jax.model.head_layers import masked
from targ_jax.model.selector import Selection, Selector
from targ_jax.settings import GIST_WEIGHT, HEAD_WEIGHT, NAMED_WEIGHT, ModelSettings


class Committee(nnx.Module):
    """`members` is one `Selector` whose parameters all have a leading axis M."""

    def __init__(self, settings: ModelSettings, text_width: int, rngs: nnx.Rngs) -> None:
        def member(key: jax.Array) -> Selector:
            return Selector(settings, text_width, nnx.Rngs(key))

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
        spans = jax.nn.logsumexp(each.spans, axis=0)
        if self.settings.token_evidence:  # or a well-worded FAQ of an earlier topic can win
            spans += NAMED_WEIGHT * features.pairs[:, 0, :, NAME_CREDIT, None] ** 2
        spans = jax.nn.log_softmax(spans, axis=(1, 2))
        if self.settings.gists:
            cosines = jnp.einsum("bd,bkd->bk", turns[:, 0], factoids[:, :, CONTEXT])
            spans = spans.at[..., 0].set(_by_gist(spans[..., 0], cosines, features.faq_topics))
        return Selection(
            spans=spans,
            seeks=each.seeks.mean(0),
            grounding=jax.nn.log_softmax(jax.nn.logsumexp(each.grounding, axis=0)),
            attention=each.attention.mean(0),
            states=jnp.concatenate(jnp.unstack(each.states), axis=-1),
        )


def _by_gist(scores: jax.Array, cosines: jax.Array, topics: jax.Array) -> jax.Array:
    """Shares each topic's probability among its FAQs anew, mostly by their gists. All are [B, K].

    The heads are good at following topics. What they learn of the FAQs within one carries over to
    a new domain less well than plain likeness does.
    """

    def topic_total(x: jax.Array) -> jax.Array:
        return jax.nn.logsumexp(masked(x[:, None], topics[:, :, None] == topics[:, None]), axis=2)

    fit = HEAD_WEIGHT * scores + GIST_WEIGHT * cosines
    return jnp.where(topics > 0, topic_total(scores) + fit - topic_total(fit), scores)
