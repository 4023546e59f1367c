"""A module on the mesh, and functions of it that are compiled when first called."""

import functools
from collections.abc import Callable
from typing import Any

import jax
from flax import nnx

from targ_jax.devices import Devices, exactly
from targ_jax.model.targ import Parameters, split


class Compiled:
    """NumPy arrays go in and come out."""

    def __init__(self, module: nnx.Module, devices: Devices) -> None:
        parameters, rebuild = split(module)
        self._devices = devices
        self._parameters = devices.put(parameters, devices.for_parameters(parameters))
        self._compile = functools.cache(functools.partial(_compile, rebuild, devices.replicated))

    def __call__(
        self,
        function: Callable[..., Any],
        *batch: Any,
        whole: tuple[Any, ...] = (),
        static: tuple[Any, ...] = (),
    ) -> Any:
        """`function(module, *batch, *whole, *static)`. Only `batch` is split among the devices."""
        devices = self._devices
        arguments = *devices.put(batch, devices.split()), *devices.put(whole, devices.replicated)
        return jax.device_get(self._compile(function, static)(self._parameters, *arguments))


@functools.lru_cache(64)
def _compile(
    rebuild: Callable[..., Any], outputs: Any, function: Callable[..., Any], static: tuple[Any, ...]
) -> Any:
    def run(parameters: Parameters, *arguments: Any) -> Any:
        return function(rebuild(parameters), *arguments, *static)

    return jax.jit(exactly(run), out_shardings=outputs)
