"""The public class."""

import functools
from pathlib import Path
from typing import Any

from targ_jax import devices
from targ_jax.data.files import PathLike
from targ_jax.errors import TargError
from targ_jax.jax_backend import JaxBackend
from targ_jax.jax_encoder import open_encoder
from targ_jax.model import store
from targ_jax.model.layers import Compute
from targ_jax.model_folder import Manifest
from targ_jax.options import Options
from targ_jax.parts import Framework
from targ_jax.responder import Responder, Source
from targ_jax.settings import DTYPES


class Targ(Responder):
    """Answers from a body of knowledge, with or without a trained model, running on JAX."""

    @classmethod
    def load(
        cls,
        model: PathLike | None = None,
        knowledge: Source | None = None,
        *,
        dtype: str = "auto",
        shard_parameters: bool = False,
        **options: Any,
    ) -> "Targ":
        """Reads and encodes the knowledge.

        Args:
            model: A run's `model/`, a folder that `export` or the PyTorch side wrote, or the hub
                name of one. Without a model, the knowledge is searched and replies quote it.
            knowledge: A file or folder, a list of those, or factoids. By default, the model's own.
            dtype: Of matrix products: "float32", "bfloat16", "int8" (for the decoder, and else as
                "auto"), or "auto" for the fastest on this hardware.
            shard_parameters: Splits the parameters over the devices instead of copying them.
            options: The fields of `targ_jax.options.Options`, such as `writer` and `threshold`.
        """
        if dtype not in DTYPES:
            raise TargError(f"dtype is {dtype!r}, but must be one of {', '.join(DTYPES)}")
        devices.keep_compilations()
        mesh = devices.Devices(shard_parameters)
        encoders = functools.partial(open_encoder, devices=mesh, dtype=dtype)

        def open_backend(folder: Path, manifest: Manifest) -> JaxBackend:
            loaded = store.load(folder, manifest, Compute(devices.product_dtype(dtype)))
            return JaxBackend(loaded, mesh, devices.decodes_in_int8(dtype))

        return cls(Framework(encoders, open_backend), model, knowledge, Options(**options))
