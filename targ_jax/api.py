"""The public class."""

import functools
from pathlib import Path

from targ_jax import devices
from targ_jax.data.files import PathLike
from targ_jax.data.types import Knowledge
from targ_jax.errors import TargError
from targ_jax.jax_backend import JaxBackend
from targ_jax.jax_encoder import open_embedder
from targ_jax.model import store
from targ_jax.model.layers import Compute
from targ_jax.model_folder import Manifest
from targ_jax.responder import Responder
from targ_jax.settings import DTYPES


class Targ(Responder):
    """Answers from a body of knowledge, with or without a trained model, running on JAX."""

    @classmethod
    def load(
        cls,
        model: PathLike | None = None,
        knowledge: PathLike | Knowledge | None = None,
        *,
        encoder: PathLike | None = None,
        beams: int | None = None,
        generate: bool = True,
        dtype: str = "auto",
        shard_parameters: bool = False,
        progress: bool = False,
        strict: bool = False,
    ) -> "Targ":
        """Reads and encodes the knowledge.

        Args:
            model: A run's `model/`, or a folder that `export` or the PyTorch side wrote.
                Without one, the knowledge is searched and replies quote it.
            knowledge: A file, a folder or factoids. By default, what the model was trained on.
            encoder: Without a model, the sentence encoder to search with: a hub name or a folder.
            beams: Overrides the model's own number. With 1, the search is greedy.
            generate: If false, the generator is not loaded, and replies quote their evidence.
            dtype: Of matrix products: "float32", "bfloat16", "int8" (for the decoder of single
                replies, and else as "auto"), or "auto" for the fastest on this hardware.
            shard_parameters: Splits the parameters over the devices instead of copying them.
            progress: Shows a progress bar in `respond_all`.
            strict: Makes a file or row that cannot be read an error, instead of skipping it.
        """
        if dtype not in DTYPES:
            raise TargError(f"dtype is {dtype!r}, but must be one of {', '.join(DTYPES)}")
        devices.keep_compilations()
        mesh = devices.Devices(shard_parameters)
        embedder = functools.partial(open_embedder, devices=mesh, dtype=dtype)

        def open_backend(folder: Path, manifest: Manifest) -> JaxBackend:
            loaded = store.load(folder, manifest, Compute(devices.product_dtype(dtype)))
            return JaxBackend(loaded, mesh, devices.decodes_in_int8(dtype))

        return cls(
            embedder, open_backend, model, knowledge, encoder, beams, generate, progress, strict
        )
