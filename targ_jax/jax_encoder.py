"""Runs a text encoder on packed rows of a few shapes, spread over the mesh."""

import bisect
import functools
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import jax
import numpy as np
from flax import nnx

from targ_jax.compiled import Compiled
from targ_jax.devices import Devices, product_dtype
from targ_jax.encoding.encoder import SentenceEncoder
from targ_jax.encoding.packing import assign_rows, batches, pack
from targ_jax.encoding.tokens import MAX_PASSAGE_TOKENS, MAX_TEXT_TOKENS, Tokens
from targ_jax.model.layers import Compute
from targ_jax.model.pooling import TextEncoder, sentence_vectors
from targ_jax.model.rounding import round_stack
from targ_jax.model.weights import load_encoder
from targ_jax.retrieval.embedder import Embedder

# Each costs a compilation. A turn or a claim is one row, whose time grows with its width.
_WIDTHS = (16, 24, 32, 48, 64, 96, MAX_TEXT_TOKENS, 256, MAX_PASSAGE_TOKENS)
_CPU_TOKENS, _ACCELERATOR_TOKENS = 1024, 8192  # in a full batch, for each device


def open_encoder(folder: Path, devices: Devices, dtype: str = "auto") -> "JaxEncoder":
    return JaxEncoder(load_encoder(folder, Compute(product_dtype(dtype))), devices)


def open_embedder(folder: Path, devices: Devices, dtype: str = "auto") -> Embedder:
    """The search's view of text, by the encoder in a folder."""
    return Embedder.open(folder, functools.partial(open_encoder, devices=devices, dtype=dtype))


class JaxEncoder(SentenceEncoder):
    """With several hosts, all must make the same calls, and all get the whole result."""

    def __init__(
        self, encoder: TextEncoder, devices: Devices, markers: np.ndarray | None = None
    ) -> None:
        """Takes an encoder whose parameters are on the host, and the embeddings of any markers."""
        super().__init__(encoder.width)
        encoder = nnx.clone(encoder)
        round_stack(encoder)
        self._encoder, self._markers, self._devices = encoder, markers, devices
        self._compiled = Compiled(encoder, devices)

    def run(
        self, sequences: Sequence[Tokens], are_turns: bool = False
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        lengths = list(map(len, sequences))
        room = min(sum(lengths), MAX_TEXT_TOKENS) if are_turns else MAX_TEXT_TOKENS
        for rows, shape in self._batches(lengths, room):
            numbers, renumbered = list(itertools.chain.from_iterable(rows)), itertools.count()
            slots = [[next(renumbered) for _ in row] for row in rows]
            texts = pack([sequences[number] for number in numbers], slots, shape)
            vectors, states = self._compiled(sentence_vectors, texts, whole=(self._markers,))
            starts = np.flatnonzero((texts.positions == 0) & (texts.segments > 0))
            for number, vector, start in zip(numbers, vectors, starts, strict=False):
                yield number, vector, states[start : start + lengths[number]]

    def identity(self) -> list[str | np.ndarray] | None:
        if jax.process_count() > 1:  # hosts must not disagree on whether there is work to do
            return None
        encoder = self._encoder
        settings = repr((encoder.config, encoder.recipe, encoder.compute.dtype))
        return [settings, *map(np.asarray, jax.tree.leaves((self._markers, encoder)))]

    def warm_up(self, longest: int = MAX_TEXT_TOKENS) -> None:
        for length in _WIDTHS[: _WIDTHS.index(_width(longest)) + 1]:
            for count in (1, self._rows_at_once(length))[: 1 + (length >= MAX_TEXT_TOKENS)]:
                list(self.run([(0,) * min(length, longest)] * count, are_turns=True))

    def _batches(
        self, lengths: Sequence[int], narrowest: int
    ) -> Iterator[tuple[Sequence[list[int]], tuple[int, int]]]:
        """Attention costs less in narrow rows, so short texts only fill the gaps of wide ones."""
        left = list(range(len(lengths)))
        while left:
            width = _width(narrowest, *(lengths[number] for number in left))
            rows = [
                [left[n] for n in row] for row in assign_rows([lengths[n] for n in left], width)
            ]
            kept = [row for row in rows if _width(narrowest, lengths[row[0]]) == width]
            left = list(itertools.chain.from_iterable(rows[len(kept) :]))
            for group, size in batches(kept, functools.partial(self._batch_size, width=width)):
                yield group, (size, width)

    def _batch_size(self, rows: int, width: int) -> int:
        """Padding is nearly free on an accelerator, and costs a CPU as much as text does."""
        full, fill = self._rows_at_once(width), 0.9 if jax.default_backend() == "cpu" else 0.1
        return full if rows >= max(fill * full, 2) else self._devices.count

    def _rows_at_once(self, width: int) -> int:
        tokens = _CPU_TOKENS if jax.default_backend() == "cpu" else _ACCELERATOR_TOKENS
        return self._devices.count * tokens // width


def _width(*lengths: int) -> int:
    return _WIDTHS[bisect.bisect_left(_WIDTHS, max(lengths))]
