"""The post-norm transformer stack that BERT, RoBERTa and both halves of BART share.

Rows are packed. `segments` numbers the texts in a row from 1, with 0 for padding; a token attends
only within its own text, and `positions` restart at 0 in each. Masks are true where a token
attends.

B batch, S source, T target, M memory, D width, H heads, E width of a head, V vocabulary.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx

from targ_jax.encoding.architecture import BartConfig, BertConfig, Shape
from targ_jax.encoding.recipe import Recipe
from targ_jax.model.layers import (
    Compute,
    Embedding,
    LayerNorm,
    Linear,
    dropout,
    gelu,
    inner_products,
    product,
    split_key,
)

MASKED = -1e30  # finite, so that a row with nothing to attend to gives no NaN
_FEW_QUERIES = 8  # as in a step of search


class KeysValues(NamedTuple):
    keys: jax.Array  # [B, H, S, E]
    values: jax.Array  # [B, H, S, E]


class Attention(nnx.Module):
    def __init__(self, shape: Shape, dtype: str, *, rngs: nnx.Rngs) -> None:
        self.q_proj = Linear(shape.width, shape.width, dtype, rngs=rngs)
        self.k_proj = Linear(shape.width, shape.width, dtype, rngs=rngs)
        self.v_proj = Linear(shape.width, shape.width, dtype, rngs=rngs)
        self.out_proj = Linear(shape.width, shape.width, dtype, rngs=rngs)
        self.heads = shape.heads
        self.dtype = dtype

    def keys_values(self, source: jax.Array) -> KeysValues:
        """Project source [B, S, D], ready to be attended to any number of times."""
        keys, values = self.k_proj(source), self.v_proj(source)
        return KeysValues(by_head(keys, self.heads), by_head(values, self.heads))

    def __call__(self, x: jax.Array, source: KeysValues, mask: jax.Array) -> jax.Array:
        """Let x [B, T, D] attend to the source where mask [B, T, S] allows."""
        return self.out_proj(attend(by_head(self.q_proj(x), self.heads), source, mask, self.dtype))


def by_head(x: jax.Array, heads: int) -> jax.Array:
    """[B, S, D] as [B, H, S, E]."""
    return x.reshape(*x.shape[:2], heads, -1).swapaxes(1, 2)


def attend(queries: jax.Array, source: KeysValues, mask: jax.Array, dtype: str) -> jax.Array:
    """What queries [B, H, T, E] read where mask [B, T, S] allows, as [B, T, D]."""
    size, _, length, width = queries.shape
    scores = inner_products(queries * width**-0.5, source.keys, dtype, few=length <= _FEW_QUERIES)
    weights = jax.nn.softmax(jnp.where(mask[:, None], scores, MASKED))
    mixed = product("bhts,bhse->bhte", dtype, weights, source.values)
    return mixed.swapaxes(1, 2).reshape(size, length, -1)


class Layer(nnx.Module):
    """Self-attention and a feed-forward block, each added to its input and then normalised."""

    def __init__(self, shape: Shape, compute: Compute, *, rngs: nnx.Rngs) -> None:
        self.self_attn = Attention(shape, compute.dtype, rngs=rngs)
        self.self_attn_layer_norm = LayerNorm(shape.width, shape.epsilon)
        self.fc1 = Linear(shape.width, shape.inner_width, compute.dtype, rngs=rngs)
        self.fc2 = Linear(shape.inner_width, shape.width, compute.dtype, rngs=rngs)
        self.final_layer_norm = LayerNorm(shape.width, shape.epsilon)
        self.dropout = compute.dropout

    def attend(
        self, x: jax.Array, source: KeysValues, mask: jax.Array, key: jax.Array | None = None
    ) -> jax.Array:
        branch = self.self_attn(x, source, mask)
        return self.self_attn_layer_norm(x + dropout(branch, self.dropout, key))

    def feed_forward(self, x: jax.Array, key: jax.Array | None = None) -> jax.Array:
        branch = self.fc2(gelu(self.fc1(x)))
        return self.final_layer_norm(x + dropout(branch, self.dropout, key))


class EncoderLayer(Layer):
    def __call__(self, x: jax.Array, mask: jax.Array, key: jax.Array | None) -> jax.Array:
        keys = split_key(key, 2)
        x = self.attend(x, self.self_attn.keys_values(x), mask, keys[0])
        return self.feed_forward(x, keys[1])


class Stack(nnx.Module):
    """Learned positions, a norm, and layers."""

    def __init__(
        self,
        layer: Callable[..., Any],
        shape: Shape,
        max_positions: int,
        compute: Compute,
        *,
        rngs: nnx.Rngs,
    ) -> None:
        rows = max_positions + shape.position_offset
        self.embed_positions = Embedding(rows, shape.width, rngs=rngs)
        self.layernorm_embedding = LayerNorm(shape.width, shape.epsilon)
        self.layers = nnx.List([layer(shape, compute, rngs=rngs) for _ in range(shape.layers)])
        self.width = shape.width
        self.max_positions = max_positions
        self.position_offset = shape.position_offset
        self.compute = compute

    def place(self, embeddings: jax.Array, positions: jax.Array) -> jax.Array:
        """The first layer's input."""
        places = self.embed_positions(positions + self.position_offset)
        return self.layernorm_embedding(embeddings + places)

    def run(
        self, embeddings: jax.Array, positions: jax.Array, *context: Any, key: jax.Array | None
    ) -> jax.Array:
        """Apply the whole stack, handing `context` to every layer."""
        first_key, *keys = split_key(key, 1 + len(self.layers))
        x = dropout(self.place(embeddings, positions), self.compute.dropout, first_key)
        apply = type(self.layers[0]).__call__
        apply = jax.jit(jax.checkpoint(apply) if self.compute.remat else apply)  # traced once
        for layer, layer_key in zip(self.layers, keys, strict=True):
            x = apply(layer, x, *context, layer_key)
        return x


class Encoder(Stack):
    """A BERT, a RoBERTa, or the encoder of a BART."""

    def __init__(
        self, config: BertConfig | BartConfig, compute: Compute, *, rngs: nnx.Rngs
    ) -> None:
        shape = config.encoder
        super().__init__(EncoderLayer, shape, config.max_tokens, compute, rngs=rngs)
        self.config = config
        self.recipe = Recipe()
        self.embed_tokens = Embedding(config.vocab_size, shape.width, rngs=rngs)
        if isinstance(config, BertConfig):
            self.embed_token_types = Embedding(config.type_vocab_size, shape.width, rngs=rngs)
            # Never applied. It is carried along because transformers expects it in a saved BERT.
            self.pooler = Linear(shape.width, shape.width, rngs=rngs)

    def embed(self, ids: jax.Array) -> jax.Array:
        """Word embeddings [B, S, D] of ids [B, S]: what transformers calls `inputs_embeds`."""
        return self.embed_tokens(ids) * self.config.encoder.embedding_scale

    def __call__(
        self,
        embeddings: jax.Array,  # [B, S, D]
        positions: jax.Array,  # [B, S]
        segments: jax.Array,  # [B, S]
        key: jax.Array | None = None,
    ) -> jax.Array:
        """Hidden states [B, S, D]. Those of padding are finite and mean nothing."""
        if isinstance(self.config, BertConfig):
            embeddings = embeddings + self.embed_token_types.weight[0]
        return self.run(embeddings, positions, same_segment(segments, segments), key=key)


def same_segment(targets: jax.Array, sources: jax.Array) -> jax.Array:
    """The mask [B, T, S] between segment numbers [B, T] and [B, S]."""
    return targets[:, :, None] == sources[:, None, :]
