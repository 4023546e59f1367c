"""A training run, from a config and its data to a model folder."""

import contextlib
import logging
import shutil
import tempfile
from pathlib import Path

import numpy as np
from etils import epath
from ml_collections import ConfigDict

from targ_jax import devices, model_folder
from targ_jax.config import model_settings
from targ_jax.data.knowledge import write_knowledge
from targ_jax.decoding.settings import Search
from targ_jax.errors import TargError
from targ_jax.features.catalog import Catalog
from targ_jax.features.gists import with_gists
from targ_jax.features.tokens import Tokenizer
from targ_jax.inference.jax_backend import JaxBackend
from targ_jax.model import store, weights
from targ_jax.model.layers import Compute
from targ_jax.model.targ import TargModel
from targ_jax.training import run_folder
from targ_jax.training.checkpoints import Checkpoints
from targ_jax.training.data import RunData
from targ_jax.training.epochs import shuffle, training_epochs
from targ_jax.training.loop import Trainer
from targ_jax.training.packs import Packer
from targ_jax.training.plan import Batcher, Step
from targ_jax.training.updates import Updater

logger = logging.getLogger(__name__)


def train(config: ConfigDict, data: RunData, workdir: epath.Path) -> None:
    """Trains or resumes, and writes the best weights to `workdir/model`."""
    mesh = devices.Devices(config.runtime.shard_parameters)
    splits = {"train": data.train, "validation": data.validation}
    packs = run_folder.agree(workdir, config, splits, mesh.count * config.train.accumulation_steps)
    with tempfile.TemporaryDirectory() as temporary:
        tokenizers = Path(temporary)
        model = starting_model(config, data, tokenizers)
        trainer = make_trainer(config, data, model, tokenizers, mesh, packs)
        updater, checkpoints = trainer.updater, Checkpoints(workdir / "checkpoints")
        if latest := checkpoints.latest_step():
            logger.info("Resuming from step %d of %d", latest, len(trainer.steps))
            state = checkpoints.restore(latest, updater.abstract_state)
        else:
            state = updater.initial_state(model)
        del model
        log = run_folder.MetricsLog(workdir, latest or 0, config.runtime.tensorboard)
        with contextlib.closing(log):
            state = trainer.train(state, checkpoints, log)
        if checkpoints.best_step() != len(trainer.steps):
            state = checkpoints.restore(checkpoints.best_step(), updater.abstract_state)
        checkpoints.close()
        model = updater.rebuild(mesh.fetch(state.parameters()))
        if devices.is_leader():
            with model_folder.writing(workdir / "model") as folder:
                shutil.copytree(tokenizers, folder, dirs_exist_ok=True)
                write_knowledge(data.train.knowledge, folder / model_folder.KNOWLEDGE)
                store.save(model, _manifest(config, data, model, folder), folder)


def _manifest(
    config: ConfigDict, data: RunData, model: TargModel, tokenizers: Path
) -> model_folder.Manifest:
    reply, search = config.reply, None
    if model.generator:
        writer = Tokenizer(tokenizers / model_folder.GENERATOR)
        vocabulary = _vocabulary(config, data, writer, model.generator.config.vocab_size)
        search = Search(reply.beams, reply.max_tokens, reply.length_penalty, vocabulary=vocabulary)
    return model_folder.Manifest(model.head.committee.settings, search, reply.detection_threshold)


def _vocabulary(config: ConfigDict, data: RunData, writer: Tokenizer, size: int) -> tuple[int, ...]:
    """The commonest tokens, which BART lists first, and all that the model has learnt to write."""
    tokens = set(range(min(config.reply.common_tokens, size)))
    for example in data.train.examples:
        tokens.update(writer.reply(example.label.reply) if example.label else ())
    if config.init_from and (search := model_folder.Manifest.read(config.init_from).search):
        tokens.update(search.vocabulary or range(size))
    return tuple(sorted(tokens))


def starting_model(config: ConfigDict, data: RunData, tokenizers: Path) -> TargModel:
    """The model before any step. Its tokenizers are saved as they will lie in a model folder."""
    runtime = config.runtime
    compute = Compute(devices.product_dtype(runtime.dtype), config.train.dropout, runtime.remat)
    if config.init_from:
        with model_folder.reading(config.init_from) as folder:
            model = store.load(folder, model_folder.Manifest.read(folder), compute)
            _save_tokenizers(model, folder / model_folder.TURN_ENCODER, tokenizers)
            if model.generator:
                _save_tokenizer(
                    folder / model_folder.GENERATOR, tokenizers / model_folder.GENERATOR
                )
    else:
        folder, pretrained = weights.resolve(config.encoder), config.pretrained_encoder
        settings = model_settings(config)
        model = store.create(settings, folder, compute, pretrained=pretrained, seed=config.seed)
        _save_tokenizers(model, folder, tokenizers)
    has_replies = any(e.label and e.label.span and e.label.reply for e in data.train.examples)
    if config.generator and config.train.joint_epochs and has_replies and not model.generator:
        folder = weights.resolve(config.generator)
        model = store.with_generator(model, folder, compute, config.seed)
        _save_tokenizer(folder, tokenizers / model_folder.GENERATOR)
    return model


def make_trainer(
    config: ConfigDict,
    data: RunData,
    model: TargModel,
    tokenizers: Path,
    mesh: devices.Devices,
    packs_per_step: int,
) -> Trainer:
    """Plans every step, and encodes the knowledge if training will not change its encodings."""
    settings, train = model.head.committee.settings, config.train
    embeddings = np.asarray(model.turn_encoder.embed_tokens.weight[...])
    reader = Tokenizer(tokenizers / model_folder.TURN_ENCODER)
    writer = Tokenizer(tokenizers / model_folder.GENERATOR) if model.generator else None
    catalog = Catalog(data.train.knowledge, reader, embeddings)
    packer = Packer(catalog, writer, settings)

    epochs = list(training_epochs(config, data.train))
    if not epochs[0]:
        raise TargError("config.train.knowledge_examples is 0, and there are no dialogues either")
    shape = packer.measure(epochs[0], train.device_batch_size)
    batcher = Batcher(packer, shape, mesh, packs_per_step, config.seed)
    steps: list[Step] = []
    for number, examples in enumerate(epochs):
        steps += batcher.plan(examples, generates=number >= train.selection_epochs)
    validation = shuffle(data.validation.examples, np.random.default_rng(config.seed))
    validation_steps = batcher.plan(validation[: train.validation_examples], generates=True)

    updater = Updater(model, config, mesh, len(steps), sum(step.generates for step in steps))
    encodings = None
    if not settings.shared_encoder:
        selector_only = TargModel(model.head, model.turn_encoder, model.knowledge_encoder, None)
        vectors = JaxBackend(selector_only, mesh).encode_knowledge(catalog.sequences)
        encodings = mesh.put(with_gists(vectors, catalog), mesh.replicated)
    return Trainer(config, updater, batcher, steps, validation_steps, encodings)


def _save_tokenizers(model: TargModel, encoder: Path, target: Path) -> None:
    _save_tokenizer(encoder, target / model_folder.TURN_ENCODER)
    if model.knowledge_encoder:
        shutil.copytree(target / model_folder.TURN_ENCODER, target / model_folder.KNOWLEDGE_ENCODER)


def _save_tokenizer(source: Path, target: Path) -> None:
    from transformers import AutoTokenizer  # takes seconds to import

    try:
        tokenizer = AutoTokenizer.from_pretrained(source, local_files_only=True)
    except (OSError, ValueError) as error:
        raise TargError(f"{source}: cannot load its tokenizer ({type(error).__name__})") from error
    tokenizer.save_pretrained(target)
