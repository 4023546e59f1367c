"""BART: whole sequences for training, and one cached step at a time for search.

K is the number of beams; the other letters are those of `transformer`.
"""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from targ_jax.encoding.architecture import BartConfig, Shape
from targ_jax.model.layers import Compute, LayerNorm, dropout, project, split_key
from targ_jax.model.transformer import Attention, Encoder, KeysValues, Layer, Stack, same_segment


class DecoderLayer(Layer):
    def __init__(self, shape: Shape, compute: Compute, *, rngs: nnx.Rngs) -> None:
        super().__init__(shape, compute, rngs=rngs)
        self.encoder_attn = Attention(shape, compute.dtype, rngs=rngs)
        self.encoder_attn_layer_norm = LayerNorm(shape.width, shape.epsilon)

    def recall(
        self, x: jax.Array, memory: KeysValues, mask: jax.Array, key: jax.Array | None = None
    ) -> jax.Array:
        branch = self.encoder_attn(x, memory, mask)
        return self.encoder_attn_layer_norm(x + dropout(branch, self.dropout, key))

    def __call__(
        self,
        x: jax.Array,
        mask: jax.Array,
        memory: jax.Array,
        memory_mask: jax.Array,
        key: jax.Array | None,
    ) -> jax.Array:
        keys = split_key(key, 3)
        x = self.attend(x, self.self_attn.keys_values(x), mask, keys[0])
        x = self.recall(x, self.encoder_attn.keys_values(memory), memory_mask, keys[1])
        return self.feed_forward(x, keys[2])


class FlaxBart(nnx.Module):
    """transformers' BartForConditionalGeneration. The encoder holds the one embedding table."""

    def __init__(self, config: BartConfig, compute: Compute, *, rngs: nnx.Rngs) -> None:
        self.encoder = Encoder(config, compute, rngs=rngs)
        self.decoder = Stack(
            DecoderLayer, config.decoder, config.max_position_embeddings, compute, rngs=rngs
        )
        self.final_logits_bias = nnx.Param(jnp.zeros((1, config.vocab_size)))
        self.config = config
        self.compute = compute
        self.width = config.d_model
        self.pad_id = config.pad_token_id
        self.bos_id = config.bos_token_id
        self.eos_id = config.eos_token_id
        self.decoder_start_id = config.decoder_start_token_id

    def encode(
        self,
        ids: jax.Array,  # [B, S]
        positions: jax.Array,  # [B, S]
        segments: jax.Array,  # [B, S]
        key: jax.Array | None = None,
    ) -> jax.Array:
        """Hidden states [B, S, D]."""
        return self.encoder(self.encoder.embed(ids), positions, segments, key)

    def decode(
        self,
        ids: jax.Array,  # [B, T]
        positions: jax.Array,  # [B, T]
        segments: jax.Array,  # [B, T]
        memory: jax.Array,  # [B, M, D]
        memory_segments: jax.Array,  # [B, M]
        key: jax.Array | None = None,
    ) -> jax.Array:
        """Hidden states [B, T, D]. A token sees its own segment's past and memory."""
        mask = jnp.tril(same_segment(segments, segments))
        memory_mask = same_segment(segments, memory_segments)
        embeddings = self.encoder.embed(ids)
        return self.decoder.run(embeddings, positions, mask, memory, memory_mask, key=key)

    def logits(self, hidden: jax.Array, tokens: jax.Array | slice = slice(None)) -> jax.Array:
        """Scores [..., V] of the token after each hidden state [..., D], or only of `tokens`."""
        table = jnp.asarray(self.encoder.embed_tokens.weight[...])[tokens]
        return (
            project(hidden, table, self.compute.dtype)
            + jnp.asarray(self.final_logits_bias[0])[tokens]
        )

    def keep_layers(self, encoder: int, decoder: int) -> None:
        """Keeps at most so many: the encoder's lowest, and the decoder's from first to last."""
        depth = len(self.decoder.layers)
        spread = np.linspace(0, depth - 1, min(decoder, depth)).round().astype(int).tolist()
        self.encoder.layers = nnx.List(list(self.encoder.layers)[:encoder])
        self.decoder.layers = nnx.List([self.decoder.layers[number] for number in spread])
        self.config = self.encoder.config = dataclasses.replace(
            self.config, encoder_layers=len(self.encoder.layers), decoder_layers=len(spread)
        )
