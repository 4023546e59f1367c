"""A training run, from a config and its data to a model folder."""

import contextlib
import logging
import math
import tempfile
from pathlib import Path

import numpy as np
from etils import epath
from ml_collections import ConfigDict

from targ_jax import devices, model_folder
from targ_jax.api import Targ
from targ_jax.config import encoder_names
from targ_jax.data.types import Knowledge
from targ_jax.encoding.tokens import Tokenizer
from targ_jax.errors import Interrupted, TargError
from targ_jax.jax_backend import JaxBackend
from targ_jax.jax_encoder import open_embedder
from targ_jax.model.targ import TargModel
from targ_jax.retrieval.retriever import TURNS, Retriever
from targ_jax.selection.candidates import Candidates
from targ_jax.selection.correction import encode_candidates
from targ_jax.training import run_folder
from targ_jax.training.alignment import with_found_labels
from targ_jax.training.checkpoints import Checkpoints
from targ_jax.training.data import RunData
from targ_jax.training.epochs import shuffle, training_epochs
from targ_jax.training.exporting import export
from targ_jax.training.loop import Trainer
from targ_jax.training.packs import Packer
from targ_jax.training.plan import Batcher, Step
from targ_jax.training.starting import starting_model
from targ_jax.training.stopping import stop_requests
from targ_jax.training.updates import Updater
from targ_jax.training.validation import Validator

logger = logging.getLogger(__name__)


def train(config: ConfigDict, data: RunData, workdir: epath.Path) -> RunData:
    """Trains or resumes, and writes `workdir/model`. Gives the data with any labels it found."""
    mesh = devices.Devices(config.runtime.shard_parameters)
    splits = {"train": data.train, "validation": data.validation}
    record = run_folder.agree(workdir, config, splits, mesh.count * config.train.accumulation_steps)
    if config.dialogues and record["finds_labels"]:
        retriever = before_training(config, data.train.knowledge).selector.retriever
        found = {name: with_found_labels(split, retriever, name) for name, split in splits.items()}
        data = RunData(found["train"], found["validation"], data.evaluation, data.questions)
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


def make_trainer(
    config: ConfigDict,
    data: RunData,
    model: TargModel,
    fixed: Path,
    mesh: devices.Devices,
    packs_per_step: int,
) -> Trainer:
    """Plans every step, and encodes the knowledge if training will not change its encodings."""
    settings, train = model.head.ensemble.settings, config.train
    embeddings = np.asarray(model.turn_encoder.embed_tokens.weight[...])
    reader = Tokenizer(fixed / model_folder.TURN_ENCODER)
    writer = Tokenizer(fixed / model_folder.GENERATOR) if model.generator else None
    candidates = Candidates(data.train.knowledge, reader, embeddings)
    candidates.remember_all_turns()
    embedder = open_embedder(fixed / model_folder.SEARCH_ENCODER, mesh, config.runtime.dtype)
    retriever = Retriever(data.train.knowledge, embedder, model_folder.search_weights(fixed))
    packer = Packer(retriever, candidates, writer, settings)

    epochs = list(training_epochs(config, data.train))
    if not epochs[0]:
        raise TargError("config.train.knowledge_examples is 0, and there are no dialogues either")
    validation = shuffle(data.validation.examples, np.random.default_rng(config.seed))
    validation = validation[: train.validation_examples]
    # Hosts must encode together, but each searches only for its own share of a batch.
    dialogues = [example.dialogue for examples in (*epochs, validation) for example in examples]
    embedder.encoder.turn_limit = math.inf
    embedder.turns([turn.text for dialogue in dialogues for turn in dialogue.turns[-TURNS:]])
    shape = packer.measure(epochs[0], train.device_batch_size)
    batcher = Batcher(packer, shape, mesh, packs_per_step, config.seed)
    steps: list[Step] = []
    for number, examples in enumerate(epochs):
        steps += batcher.plan(examples, generates=number >= train.selection_epochs)
    validation_steps = batcher.plan(validation, generates=True)
    validator = Validator(validation, retriever, candidates, mesh, config.reply)

    updater = Updater(model, config, mesh, len(steps), sum(step.generates for step in steps))
    encodings = None
    if not settings.shared_encoder:
        backend = JaxBackend(model.without_generator(), mesh)
        encodings = mesh.put(encode_candidates(backend, candidates, settings), mesh.replicated)
    return Trainer(config, updater, batcher, steps, validation_steps, validator, encodings)
