"""A training run, from a config and its data to a model folder."""

import contextlib
import dataclasses
import logging
import tempfile
from pathlib import Path

from etils import epath
from ml_collections import ConfigDict

from targ_jax import devices
from targ_jax.api import Targ
from targ_jax.config import encoder_names
from targ_jax.data.types import Knowledge, Split
from targ_jax.errors import Interrupted
from targ_jax.training import run_folder
from targ_jax.training.alignment import with_found_labels
from targ_jax.training.checkpoints import Checkpoints
from targ_jax.training.data import RunData
from targ_jax.training.exporting import export
from targ_jax.training.preparing import make_trainer
from targ_jax.training.starting import starting_model
from targ_jax.training.stopping import stop_requests

logger = logging.getLogger(__name__)


def train(config: ConfigDict, data: RunData, workdir: epath.Path) -> RunData:
    """Trains or resumes, and writes `workdir/model`. Gives the data with any labels it found."""
    mesh = devices.Devices(config.runtime.shard_parameters)
    splits = {"train": data.train, "validation": data.validation}
    inputs = splits | {"extra": Split((), tuple(data.extra))}
    record = run_folder.agree(workdir, config, inputs, mesh.count * config.train.accumulation_steps)
    if config.dialogues and record["finds_labels"]:
        retriever = before_training(config, data.train.knowledge).selector.retriever
        found = {name: with_found_labels(split, retriever, name) for name, split in splits.items()}
        data = dataclasses.replace(data, train=found["train"], validation=found["validation"])
        del retriever
    with tempfile.TemporaryDirectory() as temporary, contextlib.ExitStack() as held:
        fixed = Path(temporary)
        model = starting_model(config, data, fixed)
        trainer = make_trainer(config, data, model, fixed, mesh, record["packs_per_step"])
        updater, checkpoints = trainer.updater, Checkpoints(workdir / "checkpoints")
        if latest := checkpoints.latest_step():
            logger.info("Resuming from step %d of %d", latest, len(trainer.steps))
            state = updater.rounded(checkpoints.restore(latest, updater.abstract_state))
        else:
            state = updater.initial_state(model)
        del model
        log = run_folder.MetricsLog(workdir, latest or 0, config.runtime.tensorboard)
        stop = held.enter_context(stop_requests())
        with contextlib.closing(log):
            state = trainer.train(state, checkpoints, log, stop)
        if checkpoints.best_step() != len(trainer.steps):
            state = checkpoints.restore(checkpoints.best_step(), updater.abstract_state)
        checkpoints.close()
        export(config, data, workdir, record, updater.fetch(state), trainer.validator, fixed)
        if stop.is_agreed():
            raise Interrupted("wrote the model; run the same command to evaluate it")
    return data


def before_training(config: ConfigDict, knowledge: Knowledge) -> Targ:
    """What would answer if this run were not made."""
    encoder = None if config.init_from else encoder_names(config)[1]
    dtype, verifier = config.runtime.dtype, config.verifier
    return Targ.load(
        config.init_from or None, knowledge, encoder=encoder, dtype=dtype, verifier=verifier
    )
