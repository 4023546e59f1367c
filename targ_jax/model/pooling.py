"""One unit vector for each packed sequence."""

import jax
import jax.numpy as jnp

from targ_jax.encoding.packing import Packed
from targ_jax.encoding.tokens import MIN_TEXT_TOKENS
from targ_jax.model.modernbert import ModernBert
from targ_jax.model.transformer import Encoder

TextEncoder = Encoder | ModernBert


def sentence_vectors(
    encoder: TextEncoder,
    texts: Packed,
    markers: jax.Array | None = None,
    key: jax.Array | None = None,
) -> tuple[jax.Array, jax.Array]:
    """[N, D], pooled as the recipe says and then rows of zeros; and the states [rows * S, D].

    `markers` are the embeddings of the negative ids, if there are any.
    """
    embeddings, pooled = encoder.embed(texts.ids.clip(min=0)), texts.segments
    if markers is not None:
        marks = texts.ids < 0
        embeddings = jnp.where(marks[..., None], markers[(-1 - texts.ids).clip(min=0)], embeddings)
        # The words attend to a marker and its separator, but those would only blur their mean.
        pooled = jnp.where(marks | jnp.roll(marks, 1, axis=1), 0, pooled)
    if encoder.recipe.pooling == "cls":
        pooled = jnp.where(texts.positions == 0, pooled, 0)
    hidden = encoder(embeddings, texts.positions, texts.segments, key).reshape(-1, encoder.width)
    sums = jax.ops.segment_sum(hidden, pooled.ravel(), 1 + len(hidden) // MIN_TEXT_TOKENS)[1:]
    return sums * jax.lax.rsqrt(jnp.square(sums).sum(-1, keepdims=True) + 1e-12), hidden
