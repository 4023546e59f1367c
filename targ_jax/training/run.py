"""A training run, from a config and its data to a model folder."""

import contextlib
import dataclasses
import logging
import math
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from etils import epath
from ml_collections import ConfigDict

from targ_jax import devices, model_folder
from targ_jax.api import Targ
from targ_jax.config import encoder_names, model_settings
from targ_jax.data.types import Knowledge
from targ_jax.encoding import hub
from targ_jax.encoding.tokens import Tokenizer
from targ_jax.errors import TargError
from targ_jax.generation.entailment import read_classifier
from targ_jax.generation.settings import Search
from targ_jax.jax_backend import JaxBackend
from targ_jax.jax_encoder import open_embedder
from targ_jax.model import store
from targ_jax.model.layers import Compute
from targ_jax.model.targ import TargModel
from targ_jax.reading.knowledge import write_knowledge
from targ_jax.retrieval.retriever import TURNS, Retriever, Weights
from targ_jax.selection.candidates import Candidates
from targ_jax.selection.correction import Experience, encode_candidates
from targ_jax.training import run_folder
from targ_jax.training.alignment import with_found_labels
from targ_jax.training.checkpoints import Checkpoints
from targ_jax.training.data import RunData
from targ_jax.training.epochs import shuffle, training_epochs
from targ_jax.training.loop import Trainer
from targ_jax.training.packs import Packer
from targ_jax.training.plan import Batcher, Step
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
    with tempfile.TemporaryDirectory() as temporary:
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
        with contextlib.closing(log):
            state = trainer.train(state, checkpoints, log)
        if checkpoints.best_step() != len(trainer.steps):
            state = checkpoints.restore(checkpoints.best_step(), updater.abstract_state)
        checkpoints.close()
        model = updater.fetch(state)
        chooses = "best" in (config.reply.selector, (record["exported"] or {}).get("selector"))
        favoured = chooses and trainer.validator.favours(model)
        if config.reply.selector == "best" and not favoured:
            logger.info("No dialogues show the head to do better, so the search will select alone")
        near_miss = trainer.validator.near_miss()
        if not devices.is_leader():
            return data

        def manifest(reply: dict[str, Any]) -> model_folder.Manifest:
            written = _manifest(config, ConfigDict(reply), data, model, fixed, favoured)
            return dataclasses.replace(written, near_miss=near_miss)

        reply, target = record["config"]["reply"], workdir / "model"
        if record["exported"] and (target / model_folder.MANIFEST).exists():
            _update(target, manifest(reply | record["exported"]), manifest(reply))
        else:
            with model_folder.writing(target) as folder:
                shutil.copymode(folder, fixed)  # or it would get a temporary folder's
                shutil.copytree(fixed, folder, dirs_exist_ok=True)
                model_folder.write_experience(Experience.of(data.train.knowledge), folder)
                write_knowledge(data.train.knowledge, folder / model_folder.KNOWLEDGE)
                store.save(model, manifest(reply), folder)
        run_folder.write_record(workdir, record | {"exported": reply})
    return data


def before_training(config: ConfigDict, knowledge: Knowledge) -> Targ:
    """What would answer if this run were not made."""
    encoder = None if config.init_from else encoder_names(config)[1]
    dtype, verifier = config.runtime.dtype, config.verifier
    return Targ.load(
        config.init_from or None, knowledge, encoder=encoder, dtype=dtype, verifier=verifier
    )


def _update(folder: epath.Path, old: model_folder.Manifest, new: model_folder.Manifest) -> None:
    """Changes in a written model only what the config has changed, since its owner may edit it."""
    if changes := {name: value for name, value in vars(new).items() if value != vars(old)[name]}:
        dataclasses.replace(model_folder.Manifest.read(folder), **changes).write(folder)


def _manifest(
    config: ConfigDict,
    reply: ConfigDict,
    data: RunData,
    model: TargModel,
    fixed: Path,
    favoured: bool,
) -> model_folder.Manifest:
    search, selects = None, favoured if reply.selector == "best" else reply.selector == "head"
    if model.generator:
        writer = Tokenizer(fixed / model_folder.GENERATOR)
        vocabulary = _vocabulary(
            config, data, writer, reply.common_tokens, model.generator.config.vocab_size
        )
        search = Search(reply.beams, reply.max_tokens, reply.length_penalty, vocabulary=vocabulary)
    thresholds = reply.detection_threshold, reply.seeking_threshold
    return model_folder.Manifest(
        model.head.ensemble.settings, search, *thresholds, head_selects=selects
    )


def _vocabulary(
    config: ConfigDict, data: RunData, writer: Tokenizer, common: int, size: int
) -> tuple[int, ...]:
    """The commonest tokens, which BART lists first, and all that the model has learnt to write."""
    tokens = set(range(min(common, size)))
    for example in data.train.examples:
        tokens.update(writer.reply(example.label.reply) if example.label else ())
    if config.init_from and (search := model_folder.Manifest.read(config.init_from).search):
        tokens.update(search.vocabulary or range(size))
    return tuple(sorted(tokens))


def starting_model(config: ConfigDict, data: RunData, fixed: Path) -> TargModel:
    """The model before any step. The parts of its folder that are not trained go in `fixed`."""
    runtime = config.runtime
    compute = Compute(devices.product_dtype(runtime.dtype), config.train.dropout, runtime.remat)
    if config.init_from:
        with model_folder.reading(config.init_from) as folder:
            manifest = model_folder.Manifest.read(folder)
            model = store.load(folder, manifest, compute)
            weights, lasts = model_folder.search_weights(folder), folder == Path(config.init_from)
            _save_search(folder / manifest.search_encoder, weights, fixed, link=lasts)
            _save_tokenizers(model, folder / model_folder.TURN_ENCODER, fixed)
            if model.generator:
                _save_tokenizer(folder / model_folder.GENERATOR, fixed / model_folder.GENERATOR)
            if (folder / model_folder.VERIFIER).exists():
                _save_verifier(folder / model_folder.VERIFIER, fixed, link=lasts)
    else:
        folder, searcher = map(hub.resolve, encoder_names(config))
        _save_search(searcher, Weights.read(), fixed)
        pretrained = config.pretrained_encoder
        settings = model_settings(config)
        model = store.create(settings, folder, compute, pretrained=pretrained, seed=config.seed)
        _save_tokenizers(model, folder, fixed)
    has_replies = any(e.label and e.label.span and e.label.reply for e in data.train.examples)
    if config.generator and config.train.joint_epochs and has_replies and not model.generator:
        folder = hub.resolve(config.generator, is_encoder=False)
        model = store.with_generator(model, folder, compute, config.seed)
        _save_tokenizer(folder, fixed / model_folder.GENERATOR)
    if model.generator and not (fixed / model_folder.VERIFIER).exists():
        _save_verifier(hub.resolve(config.verifier, is_encoder=False), fixed)
    return model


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


def _save_search(encoder: Path, weights: Weights, target: Path, link: bool = True) -> None:
    hub.copy_encoder(encoder, target / model_folder.SEARCH_ENCODER, link)
    _save_tokenizer(encoder, target / model_folder.SEARCH_ENCODER)
    weights.write(target / model_folder.SEARCH_WEIGHTS)


def _save_verifier(source: Path, target: Path, link: bool = True) -> None:
    read_classifier(source)  # a wrong kind is refused before training, not after it
    hub.copy_encoder(source, target / model_folder.VERIFIER, link)
    _save_tokenizer(source, target / model_folder.VERIFIER)


def _save_tokenizers(model: TargModel, encoder: Path, target: Path) -> None:
    _save_tokenizer(encoder, target / model_folder.TURN_ENCODER)
    model.turn_encoder.recipe.write(target / model_folder.TURN_ENCODER, model.turn_encoder.width)
    if model.knowledge_encoder:
        shutil.copytree(target / model_folder.TURN_ENCODER, target / model_folder.KNOWLEDGE_ENCODER)


def _save_tokenizer(source: Path, target: Path) -> None:
    from transformers import AutoTokenizer  # takes seconds to import

    try:
        tokenizer = AutoTokenizer.from_pretrained(source, local_files_only=True)
    except (OSError, ValueError) as error:
        raise TargError(f"{source}: cannot load its tokenizer ({type(error).__name__})") from error
    tokenizer.save_pretrained(target)
