"""The whole model: text encoders, the topic-aware head and the generator."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from flax import nnx

from targ_jax.encoding.packing import Packed
from targ_jax.encoding.tokens import Marker
from targ_jax.model.bart import FlaxBart
from targ_jax.model.bridge import Bridge, take_span
from targ_jax.model.ensemble import Ensemble
from targ_jax.model.pooling import TextEncoder, sentence_vectors
from targ_jax.settings import ModelSettings

Parameters = dict[str, jax.Array]
M = TypeVar("M", bound=nnx.Module)


class Head(nnx.Module):
    """Every parameter that is not part of a stock Hugging Face model."""

    def __init__(
        self, settings: ModelSettings, text_width: int, generator_width: int | None, rngs: nnx.Rngs
    ) -> None:
        self.markers = nnx.Param(jnp.zeros((len(Marker), text_width)))
        self.ensemble = Ensemble(settings, text_width, rngs)
        if generator_width:
            self.bridge = Bridge(self.ensemble.state_width, generator_width, rngs)

    def prefix(self, states: jax.Array, choice: jax.Array) -> tuple[jax.Array, jax.Array]:
        """What the generator is told of the chosen span: [B, 1 + L, D] and its mask."""
        return self.bridge(*take_span(states, choice, self.ensemble.settings.max_span_factoids))


class TargModel(nnx.Module):
    """Without a knowledge encoder the turn encoder reads both; without a generator it quotes."""

    def __init__(
        self,
        head: Head,
        turn_encoder: TextEncoder,
        knowledge_encoder: TextEncoder | None,
        generator: FlaxBart | None,
    ) -> None:
        self.head = head
        self.turn_encoder = turn_encoder
        self.knowledge_encoder = knowledge_encoder
        self.generator = generator

    def without_generator(self) -> "TargModel":
        return TargModel(self.head, self.turn_encoder, self.knowledge_encoder, None)

    def encode_turns(self, texts: Packed, key: jax.Array | None = None) -> jax.Array:
        """A unit vector for each packed sequence, [N, D], and then rows of zeros."""
        return sentence_vectors(self.turn_encoder, texts, self.head.markers[...], key)[0]

    def encode_knowledge(self, texts: Packed, key: jax.Array | None = None) -> jax.Array:
        """The same for factoids' texts and topics."""
        encoder = self.knowledge_encoder or self.turn_encoder
        return sentence_vectors(encoder, texts, self.head.markers[...], key)[0]


def split(model: M) -> tuple[Parameters, Callable[[Mapping[str, jax.Array]], M]]:
    """The parameters by dotted name, and a function that makes the model again from such a map."""
    graph, state = nnx.split(model)
    leaves, structure = jax.tree.flatten_with_path(state)
    names = [jax.tree_util.keystr(path[:-1], simple=True, separator=".") for path, _ in leaves]
    rebuild = _Rebuild(graph, structure, tuple(names))
    return {name: leaf for name, (_, leaf) in zip(names, leaves, strict=True)}, rebuild


@dataclasses.dataclass(frozen=True)
class _Rebuild:
    """Equal for models of one shape, so that they can share compiled functions."""

    graph: Any
    structure: Any
    names: tuple[str, ...]

    def __call__(self, parameters: Mapping[str, jax.Array]) -> Any:
        leaves = [parameters[name] for name in self.names]
        return nnx.merge(self.graph, jax.tree.unflatten(self.structure, leaves))
