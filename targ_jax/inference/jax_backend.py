"""The responder's arithmetic, compiled for a few shapes and spread over the mesh."""

import functools
import hashlib
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from tqdm import tqdm

from targ_jax.atomic import replacing
from targ_jax.cache import cache_dir
from targ_jax.decoding.generate import generate, generate_drafted
from targ_jax.decoding.settings import Search
from targ_jax.devices import Devices, is_leader
from targ_jax.features.packing import assign_rows, bucket, pack
from targ_jax.features.queries import Features
from targ_jax.features.tokens import MAX_TEXT_TOKENS, Tokens
from targ_jax.inference.backend import Prompts, Scores
from targ_jax.model.bart import FlaxBart
from targ_jax.model.rounding import round_stack
from targ_jax.model.targ import Parameters, TargModel, split

_CPU_ROWS, _ACCELERATOR_ROWS = 8, 64  # for each device
_CPU_BEAMS = 32  # more make a step no cheaper, and wait longer for the longest reply
_WORTH_CACHING_TEXTS = 256
_RECENT_TOKENS = 4096


class JaxBackend:
    """With several hosts, all must make the same calls, and all get the whole result."""

    def __init__(self, model: TargModel, devices: Devices, int8: bool = False) -> None:
        """Takes a model whose parameters are on the host. `int8` is for the decoder."""
        model = nnx.clone(model)
        for encoder in filter(None, (model.turn_encoder, model.knowledge_encoder)):
            round_stack(encoder)
        if model.generator:
            round_stack(model.generator.encoder)
            round_stack(model.generator.decoder, int8)
        parameters, self._rebuild = split(model)
        self.word_embeddings = np.asarray(model.turn_encoder.embed_tokens.weight[...])
        self._devices = devices
        self._parameters = devices.put(parameters, devices.for_parameters(parameters))
        self._reader = model.knowledge_encoder or model.turn_encoder
        self._markers = np.asarray(model.head.markers[...])
        self._recent = np.zeros(_RECENT_TOKENS, np.int32)  # of its own replies, to draft from
        self._compile = functools.cache(self._compile_uncached)

    def batch_size(self, count: int, search: Search | None = None) -> int:
        most = _ACCELERATOR_ROWS
        if jax.default_backend() == "cpu":
            most = math.ceil(_CPU_BEAMS / search.beams) if search else _CPU_ROWS
        return self._devices.count * (1 if count <= 4 * self._devices.count else most)

    def encode_turns(self, sequences: Sequence[Tokens]) -> np.ndarray:
        room = bucket(sum(map(len, sequences)), 32)
        return self._encode(TargModel.encode_turns, sequences, room, progress=False)

    def encode_knowledge(self, sequences: Sequence[Tokens]) -> np.ndarray:
        """Kept on disk under a digest of the weights and tokens that it was computed from."""
        lengths = np.fromiter(map(len, sequences), np.int32)
        # Attention costs less in narrow rows, but those fill up only with short texts.
        room = bucket(int(max(lengths.max(), 3 * lengths.mean())), 64)
        encode = functools.partial(self._encode, TargModel.encode_knowledge, sequences, room)
        # Hosts must not disagree on whether there is work to do.
        if len(sequences) < _WORTH_CACHING_TEXTS or jax.process_count() > 1:
            return encode(progress=False)
        digest = hashlib.sha256(repr((self._reader.config, self._reader.compute.dtype)).encode())
        tokens = np.fromiter(itertools.chain.from_iterable(sequences), np.int32)
        for array in (tokens, lengths, self._markers[2:], *jax.tree.leaves(self._reader)):
            digest.update(np.ascontiguousarray(array).view(np.uint8).data)
        path = cache_dir() / "encodings" / f"{digest.hexdigest()}.npy"
        if not path.exists():
            with replacing(path) as draft, draft.open("wb") as file:
                np.save(file, encode(progress=is_leader()))
        return np.load(path, mmap_mode="r")

    def select(self, turns: np.ndarray, factoids: np.ndarray, features: Features) -> Scores:
        return self._run(select, turns, factoids, features)

    def generate(self, prompts: Prompts, search: Search) -> np.ndarray:
        if len(prompts.source) > 1 or search.beams > 1:
            return self._run(write, prompts, static=(search,))
        tokens = self._run(write_drafted, prompts, self._recent[None], static=(search,))
        reply = tokens[tokens != tokens[-1]]  # without its padding
        self._recent = np.concatenate([reply, self._recent])[:_RECENT_TOKENS]
        return tokens[None, None]

    def _encode(
        self,
        method: Callable[..., jax.Array],
        sequences: Sequence[Tokens],
        room: int,  # for tokens in a row
        progress: bool,
    ) -> np.ndarray:
        width = min(room, MAX_TEXT_TOKENS)
        rows = assign_rows([len(sequence) for sequence in sequences], width)
        size = self.batch_size(len(rows))
        vectors = np.empty((len(sequences), self.word_embeddings.shape[1]), np.float32)
        for start in tqdm(range(0, len(rows), size), "Encoding knowledge", disable=not progress):
            chunk = rows[start : start + size]
            numbers = list(itertools.chain.from_iterable(chunk))
            renumbered = itertools.count()
            texts = pack(
                [sequences[number] for number in numbers],
                [[next(renumbered) for _ in row] for row in chunk],
                (size, width),
            )
            vectors[numbers] = self._run(method, texts)[: len(numbers)]
        return vectors

    def _run(self, function: Callable[..., Any], *batch: Any, static: tuple[Any, ...] = ()) -> Any:
        batch = self._devices.put(batch, self._devices.split())
        return jax.device_get(self._compile(function, static)(self._parameters, *batch))

    def _compile_uncached(self, function: Callable[..., Any], static: tuple[Any, ...]) -> Any:
        def run(parameters: Parameters, *batch: Any) -> Any:
            return function(self._rebuild(parameters), *batch, *static)

        return jax.jit(run, out_shardings=self._devices.replicated)


def select(model: TargModel, turns: jax.Array, factoids: jax.Array, features: Features) -> Scores:
    """`Backend.select`, as a function to compile."""
    committee, inputs = model.head.committee, (turns, factoids, features)
    found = committee.pool(committee(*inputs), *inputs)
    prefix, mask = jnp.zeros((len(turns), 0, 0)), jnp.zeros((len(turns), 0), bool)
    if model.generator:
        prefix, mask = model.prefix(found.states, found.spans.reshape(len(turns), -1).argmax(1))
    return Scores(found.spans, found.seeks, found.attention, prefix, mask)


def write(model: TargModel, prompts: Prompts, search: Search) -> jax.Array:
    """`Backend.generate`, as a function to compile."""
    assert model.generator
    memory = _memory(model.generator, prompts)
    return generate(model.generator, memory, prompts.mask, prompts.words, search).tokens


def write_drafted(
    model: TargModel, prompts: Prompts, recent: jax.Array, search: Search
) -> jax.Array:
    """The same for one greedy reply, which is drafted from its source and the recent replies."""
    assert model.generator
    memory, text = _memory(model.generator, prompts), jnp.append(prompts.source, recent)
    return generate_drafted(model.generator, memory, prompts.mask, prompts.words, search, text)


def _memory(bart: FlaxBart, prompts: Prompts) -> jax.Array:
    source, prefix = prompts.source, prompts.prefix
    positions = jnp.broadcast_to(jnp.arange(source.shape[1]), source.shape)
    encoded = bart.encode(source, positions, prompts.mask[:, prefix.shape[1] :].astype(int))
    return jnp.concatenate([prefix, encoded], axis=1)
