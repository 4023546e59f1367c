"""A trained model's arithmetic, compiled for a few shapes and spread over the mesh."""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from targ_jax.backend import Prompts, Scores
from targ_jax.compiled import Compiled
from targ_jax.devices import Devices
from targ_jax.encoding.tokens import Marker
from targ_jax.generation.decode import generate, generate_drafted
from targ_jax.generation.settings import Search
from targ_jax.jax_encoder import JaxEncoder
from targ_jax.model.bart import FlaxBart
from targ_jax.model.rounding import round_stack
from targ_jax.model.targ import Head, TargModel
from targ_jax.selection.queries import Features

_CPU_ROWS, _ACCELERATOR_ROWS = 8, 64  # for each device
_CPU_BEAMS = 32  # more make a step no cheaper, and wait longer for the longest reply
_RECENT_TOKENS = 4096


class JaxBackend:
    """With several hosts, all must make the same calls, and all get the whole result."""

    def __init__(self, model: TargModel, devices: Devices, int8: bool = False) -> None:
        """Takes a model whose parameters are on the host. `int8` is for the decoder."""
        self._model, self._devices = model.without_generator(), devices
        self._markers = np.asarray(model.head.markers[...])
        self.word_embeddings = np.asarray(model.turn_encoder.embed_tokens.weight.get_value())
        self.generator_width = model.generator.width if model.generator else 0
        self._head = Compiled(model.head, devices)
        if model.generator:
            generator = nnx.clone(model.generator)
            round_stack(generator.encoder)
            round_stack(generator.decoder, int8)
            self._generator = Compiled(generator, devices)
        self._recent = np.zeros(_RECENT_TOKENS, np.int32)  # of its own replies, to draft from

    @functools.cached_property
    def turn_encoder(self) -> JaxEncoder:
        return JaxEncoder(self._model.turn_encoder, self._devices, self._markers)

    @functools.cached_property
    def knowledge_encoder(self) -> JaxEncoder:
        # Training moves the turns' markers, which must not outdate the knowledge's encodings.
        used = np.array([marker.name.startswith("KNOWLEDGE") for marker in Marker])
        encoder = self._model.knowledge_encoder or self._model.turn_encoder
        return JaxEncoder(encoder, self._devices, np.where(used[:, None], self._markers, 0))

    def batch_size(self, count: int, search: Search | None = None) -> int:
        most = _ACCELERATOR_ROWS
        if jax.default_backend() == "cpu":
            most = math.ceil(_CPU_BEAMS / search.beams) if search else _CPU_ROWS
        # Each size costs a compilation, so there are few. Padding is free only on an accelerator.
        fill = 0.75 if jax.default_backend() == "cpu" else 0.1
        sizes = (self._devices.count * rows for rows in (most, max(most // 4, 1)))
        return next((size for size in sizes if count >= max(fill * size, 2)), self._devices.count)

    def select(self, turns: np.ndarray, factoids: np.ndarray, features: Features) -> Scores:
        return self._head(select, turns, factoids, features, static=(self.generator_width > 0,))

    def generate(self, prompts: Prompts, search: Search) -> np.ndarray:
        if len(prompts.source) > 1 or search.beams > 1:
            return self._generator(write, prompts, static=(search,))
        tokens = self._generator(write_drafted, prompts, self._recent[None], static=(search,))
        reply = tokens[tokens != tokens[-1]]  # without its padding
        self._recent = np.concatenate([reply, self._recent])[:_RECENT_TOKENS]
        return tokens[None, None]


def select(
    head: Head, turns: jax.Array, factoids: jax.Array, features: Features, generates: bool
) -> Scores:
    """`Backend.select`, as a function to compile."""
    ensemble, inputs = head.ensemble, (turns, factoids, features)
    found = ensemble.pool(ensemble(*inputs), *inputs)
    prefix, mask = jnp.zeros((len(turns), 0, 0)), jnp.zeros((len(turns), 0), bool)
    if generates:
        prefix, mask = head.prefix(found.states, found.spans.reshape(len(turns), -1).argmax(1))
    return Scores(found.spans, found.seeks, found.attention, prefix, mask)


def write(bart: FlaxBart, prompts: Prompts, search: Search) -> jax.Array:
    """`Backend.generate`, as a function to compile."""
    memory = _memory(bart, prompts)
    return generate(bart, memory, prompts.mask, prompts.words, search).tokens


def write_drafted(bart: FlaxBart, prompts: Prompts, recent: jax.Array, search: Search) -> jax.Array:
    """The same for one greedy reply, which is drafted from its source and the recent replies."""
    memory, text = _memory(bart, prompts), jnp.append(prompts.source, recent)
    return generate_drafted(bart, memory, prompts.mask, prompts.words, search, text)


def _memory(bart: FlaxBart, prompts: Prompts) -> jax.Array:
    source, prefix = prompts.source, prompts.prefix
    positions = jnp.broadcast_to(jnp.arange(source.shape[1]), source.shape)
    encoded = bart.encode(source, positions, prompts.mask[:, prefix.shape[1] :].astype(int))
    return jnp.concatenate([prefix, encoded], axis=1)
