"""ModernBERT: norms before each block, rotary positions, gated feed-forward, local attention.

Rows are packed, and the letters of shapes are those of `transformer`.
"""

import jax
import jax.numpy as jnp
from flax import nnx

from targ_jax.encoding.architecture import ModernBertConfig
from targ_jax.encoding.recipe import Recipe
from targ_jax.model.layers import Compute, Embedding, LayerNorm, Linear, dropout, gelu, split_key
from targ_jax.model.transformer import KeysValues, attend, by_head, same_segment

Rotation = tuple[jax.Array, jax.Array]  # cosines and sines, [B, 1, S, E / 2]


class ModernLayer(nnx.Module):
    def __init__(
        self, config: ModernBertConfig, compute: Compute, is_first: bool, *, rngs: nnx.Rngs
    ) -> None:
        width, inner, dtype = config.hidden_size, config.intermediate_size, compute.dtype
        # The first layer's input has just been normalised.
        self.attn_norm = None if is_first else LayerNorm(width, config.norm_eps, bias=False)
        self.qkv_proj = Linear(width, 3 * width, dtype, bias=False, rngs=rngs)
        self.out_proj = Linear(width, width, dtype, bias=False, rngs=rngs)
        self.mlp_norm = LayerNorm(width, config.norm_eps, bias=False)
        self.fc1 = Linear(width, 2 * inner, dtype, bias=False, rngs=rngs)
        self.fc2 = Linear(inner, width, dtype, bias=False, rngs=rngs)
        self.heads = config.num_attention_heads
        self.compute = compute

    def __call__(
        self, x: jax.Array, mask: jax.Array, rotation: Rotation, key: jax.Array | None
    ) -> jax.Array:
        keys, compute = split_key(key, 2), self.compute
        projected = self.qkv_proj(self.attn_norm(x) if self.attn_norm else x)
        q, k, v = (by_head(part, self.heads) for part in jnp.split(projected, 3, axis=-1))
        mixed = attend(
            _rotate(q, rotation), KeysValues(_rotate(k, rotation), v), mask, compute.dtype
        )
        x += dropout(self.out_proj(mixed), compute.dropout, keys[0])
        hidden, gate = jnp.split(self.fc1(self.mlp_norm(x)), 2, axis=-1)
        return x + dropout(self.fc2(gelu(hidden) * gate), compute.dropout, keys[1])


class ModernBert(nnx.Module):
    """transformers' ModernBertModel, called as `Encoder` is."""

    def __init__(self, config: ModernBertConfig, compute: Compute, *, rngs: nnx.Rngs) -> None:
        self.embed_tokens = Embedding(config.vocab_size, config.hidden_size, rngs=rngs)
        self.layernorm_embedding = LayerNorm(config.hidden_size, config.norm_eps, bias=False)
        numbers = range(config.num_hidden_layers)
        self.layers = nnx.List([ModernLayer(config, compute, n == 0, rngs=rngs) for n in numbers])
        self.final_norm = LayerNorm(config.hidden_size, config.norm_eps, bias=False)
        self.config = config
        self.compute = compute
        self.width = config.hidden_size
        self.recipe = Recipe()

    def embed(self, ids: jax.Array) -> jax.Array:
        return self.embed_tokens(ids)

    def __call__(
        self,
        embeddings: jax.Array,  # [B, S, D]
        positions: jax.Array,  # [B, S]
        segments: jax.Array,  # [B, S]
        key: jax.Array | None = None,
    ) -> jax.Array:
        config, mask = self.config, same_segment(segments, segments)
        near = abs(positions[:, :, None] - positions[:, None]) <= config.local_attention // 2
        views = {
            "full_attention": (mask, self._rotation(positions, config.global_rope_theta)),
            "sliding_attention": (mask & near, self._rotation(positions, config.local_rope_theta)),
        }
        apply = ModernLayer.__call__
        apply = jax.jit(jax.checkpoint(apply) if self.compute.remat else apply)
        x, keys = self.layernorm_embedding(embeddings), split_key(key, len(self.layers))
        for layer, kind, layer_key in zip(self.layers, config.layer_types, keys, strict=True):
            x = apply(layer, x, *views[kind], layer_key)
        return self.final_norm(x)

    def _rotation(self, positions: jax.Array, theta: float) -> Rotation:
        half = self.width // self.config.num_attention_heads // 2
        angles = positions[:, None, :, None] * theta ** (-jnp.arange(half) / half)
        # Or XLA would compute them anew in every layer.
        return jax.lax.optimization_barrier((jnp.cos(angles), jnp.sin(angles)))


def _rotate(x: jax.Array, rotation: Rotation) -> jax.Array:
    (first, second), (cos, sin) = jnp.split(x, 2, axis=-1), rotation
    return jnp.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)
