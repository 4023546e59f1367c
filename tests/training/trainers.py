import tempfile
from pathlib import Path

from targ_jax.devices import Devices
from targ_jax.training import preparing
from targ_jax.training.data import load_data
from targ_jax.training.starting import starting_model


def make_trainer(config, packs=1):
    """A run's trainer and its untrained model."""
    data, devices = load_data(config), Devices(config.runtime.shard_parameters)
    with tempfile.TemporaryDirectory() as folder:
        model = starting_model(config, data, Path(folder))
        return preparing.make_trainer(config, data, model, Path(folder), devices, packs), model
