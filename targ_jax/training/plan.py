"""Which examples each step trains on. It follows from the seed, so it needs no checkpoint."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from targ_jax.data.types import Example
from targ_jax.devices import Devices
from targ_jax.encoding.packing import bucket
from targ_jax.training.packs import Pack, Packer, PackShape


class Step(NamedTuple):
    """The examples of one update, pack by pack."""

    packs: Sequence[Sequence[Example]]
    generates: bool
    ends_epoch: bool


class Batcher:
    """Plans steps, and builds this host's share of each as arrays on the mesh."""

    def __init__(
        self, packer: Packer, shape: PackShape, devices: Devices, packs_per_step: int, seed: int
    ) -> None:
        self._packer = packer
        self._shape = shape
        self._devices = devices
        self._packs_per_step = packs_per_step
        self._seed = seed

    def plan(self, examples: Sequence[Example], generates: bool) -> list[Step]:
        """One pass over the examples, in their order."""
        packs, size = self._packer.divide(examples, self._shape), self._packs_per_step
        generates = generates and self._shape.reply_rows > 0
        return [
            Step(packs[start : start + size], generates, ends_epoch=start + size >= len(packs))
            for start in range(0, len(packs), size)
        ]

    def batch(self, step: Step, number: int, with_knowledge: bool) -> Pack:
        """Packs stacked as [rounds, devices, ...], with empty ones to fill the last round.

        Fewer devices take more rounds over the same packs, and so reach the same gradient.
        """
        rows = max(map(self._packer.knowledge_rows, step.packs)) if with_knowledge else 0
        rows = rows and min(bucket(rows, 8), bucket(rows, 12))

        def build(place: int) -> Pack:
            examples = step.packs[place] if place < len(step.packs) else ()
            rng = np.random.default_rng([self._seed, number, place]) if step.generates else None
            return self._packer.build(examples, self._shape, rows, rng)

        starts = range(0, self._packs_per_step, self._devices.count)
        local = self._devices.local_positions()
        packs = [build(start + position) for start in starts for position in local]

        def assemble(*arrays: np.ndarray) -> jax.Array:
            stacked = np.stack(arrays).reshape(len(starts), len(local), *arrays[0].shape)
            return jax.make_array_from_process_local_data(self._devices.split(axis=1), stacked)

        return jax.tree.map(assemble, *packs)
