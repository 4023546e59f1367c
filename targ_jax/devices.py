"""The mesh, and the rules that lay arrays out on it. One device is a mesh of one."""

import ctypes
import functools
import math
import platform
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import mesh_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from targ_jax.cache import cache_dir

T = TypeVar("T")

_NODES, _LOCAL = "nodes", "local"  # the mesh's axes
_MIN_SHARDED_SIZE = 256


class Devices:
    """Batches are split over all devices. Parameters are copied to each, or split within a node."""

    def __init__(self, shard_parameters: bool = False) -> None:
        self.mesh = Mesh(device_grid(jax.devices()), (_NODES, _LOCAL))
        self.count = self.mesh.size
        self.shard_parameters = shard_parameters
        self.replicated = NamedSharding(self.mesh, PartitionSpec())

    def split(self, axis: int = 0, over: str | tuple[str, ...] = (_NODES, _LOCAL)) -> NamedSharding:
        return NamedSharding(self.mesh, PartitionSpec(*[None] * axis, over))

    def for_parameters(self, tree: Any) -> Any:
        """A sharding for each array: its longest axis that divides evenly is the one split."""

        def rule(array: jax.ShapeDtypeStruct) -> NamedSharding:
            parts = self.mesh.shape[_LOCAL]
            axes = [axis for axis, size in enumerate(array.shape) if size % parts == 0]
            if self.shard_parameters and axes and math.prod(array.shape) >= _MIN_SHARDED_SIZE:
                return self.split(max(axes, key=array.shape.__getitem__), _LOCAL)
            return self.replicated

        return jax.tree.map(rule, tree)

    def put(self, tree: Any, shardings: Any) -> Any:
        """Places arrays of which every host has a whole copy. `shardings` may be a prefix."""
        if jax.process_count() == 1:  # with several hosts, this would first compare their copies
            return jax.device_put(tree, shardings)

        def place(array: Any, sharding: NamedSharding) -> jax.Array:
            return jax.make_array_from_callback(
                array.shape, sharding, np.asarray(array).__getitem__
            )

        return jax.tree.map(place, tree, jax.tree.broadcast(shardings, tree))

    def fetch(self, tree: Any) -> Any:
        """Whole arrays on every host. All hosts must call it together."""
        if jax.process_count() > 1:
            tree = jax.jit(lambda tree: tree, out_shardings=self.replicated)(tree)
        return jax.device_get(tree)

    def local_positions(self) -> list[int]:
        """The places in the mesh of this host's devices."""
        here = jax.process_index()
        return [
            n for n, device in enumerate(self.mesh.devices.flat) if device.process_index == here
        ]


def device_grid(devices: Sequence[Any]) -> np.ndarray:
    """A row for each node of GPUs or slice of TPUs, between which the network is slower."""
    nodes = len({getattr(device, "slice_index", 0) for device in devices})
    if nodes == 1:
        row = mesh_utils.create_device_mesh([len(devices)], devices, allow_split_physical_axes=True)
        return row[None]
    return mesh_utils.create_hybrid_device_mesh(
        (1, len(devices) // nodes), (nodes, 1), devices, allow_split_physical_axes=True
    )


def exactly(function: Callable[..., T]) -> Callable[..., T]:
    """Makes its float32 products float32. A TPU or a recent GPU would round their operands."""

    @functools.wraps(function)
    def traced(*arguments: Any) -> T:
        with jax.default_matmul_precision("highest"):
            return function(*arguments)

    return traced


def is_leader() -> bool:
    """Whether this is the one process that writes files and logs."""
    return jax.process_index() == 0


def product_dtype(requested: str) -> str:
    """Resolves "auto" to bfloat16 where the hardware multiplies in it, and else to float32."""
    if requested not in ("auto", "int8"):
        return requested
    device = jax.local_devices()[0]
    if device.platform == "cpu":
        native = _cpu_has("avx512_bf16")
    else:
        native = float(getattr(device, "compute_capability", "8.0")) >= 8.0
    return "bfloat16" if native else "float32"


def decodes_in_int8(requested: str) -> bool:
    """Whether the decoder uses int8 weights. "auto" does on an x86 CPU, where that is faster."""
    on_cpu = jax.default_backend() == "cpu"
    return requested == "int8" or (requested == "auto" and on_cpu and _cpu_has("avx2"))


def _cpu_has(instructions: str) -> bool:
    features = Path("/proc/cpuinfo")
    return features.exists() and instructions in features.read_text()


def keep_freed_memory() -> None:
    """Tells glibc to reuse large blocks. It acts on the whole process, so only commands call it.

    XLA asks for its scratch space anew at each call. Fresh pages cost a quarter of a CPU's step.
    """
    if platform.libc_ver()[0] == "glibc" and jax.default_backend() == "cpu":
        trim_threshold, mmap_max, arena_max = -1, -4, -8  # from malloc.h
        for option, value in ((trim_threshold, 2**31 - 1), (mmap_max, 0), (arena_max, 1)):
            ctypes.CDLL(None).mallopt(option, value)


def keep_compilations() -> None:
    """Stores compiled programs on disk, unless the user has chosen a place for them."""
    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(cache_dir() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
