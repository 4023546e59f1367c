"""All that is worked out before the first step."""

import dataclasses
import itertools
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from targ_jax import devices, model_folder
from targ_jax.data.types import Split
from targ_jax.encoding.tokens import Tokenizer, Tokens
from targ_jax.errors import TargError
from targ_jax.generation.entailment import Entailment
from targ_jax.generation.verifier import Verifier
from targ_jax.jax_backend import JaxBackend
from targ_jax.jax_encoder import open_embedder, open_encoder
from targ_jax.model.targ import TargModel
from targ_jax.retrieval.retriever import Retriever
from targ_jax.selection.candidates import Candidates
from targ_jax.selection.correction import encode_candidates
from targ_jax.selection.intent import Intent
from targ_jax.settings import TURNS
from targ_jax.training.data import RunData
from targ_jax.training.epochs import shuffle, training_epochs
from targ_jax.training.loop import Trainer
from targ_jax.training.packs import Packer
from targ_jax.training.plan import Batcher, Step
from targ_jax.training.replies import checked, vocabulary, with_one_closing
from targ_jax.training.updates import Updater
from targ_jax.training.validation import Validator


def make_trainer(
    config: ConfigDict,
    data: RunData,
    model: TargModel,
    fixed: Path,
    mesh: devices.Devices,
    packs_per_step: int,
) -> Trainer:
    """Plans every step, and encodes the texts whose encodings training will not change."""
    settings, train = model.head.ensemble.settings, config.train
    embeddings = np.asarray(model.turn_encoder.embed_tokens.weight[...])
    reader = Tokenizer(fixed / model_folder.TURN_ENCODER)
    writer = Tokenizer(fixed / model_folder.GENERATOR) if model.generator else None
    candidates = Candidates(data.train.knowledge, reader, embeddings, settings.respell)
    candidates.remember_all_turns()
    embedder = open_embedder(fixed / model_folder.SEARCH_ENCODER, mesh, config.runtime.dtype)
    retriever = Retriever(data.train.knowledge, embedder, model_folder.search_weights(fixed))
    tokens: set[int] = set()
    extra_replies = []
    if writer and model.generator:
        data = _with_replies_to_learn(config, data, fixed, mesh)
        size, extra_replies = model.generator.config.vocab_size, data.extra_replies()
        tokens = vocabulary(writer, (*data.train.examples, *data.extra), train.common_tokens, size)
    packer = Packer(retriever, candidates, writer, tokens, settings)

    epochs = list(training_epochs(config, data.train, extra_replies, settings.shared_encoder))
    if not epochs[0]:
        raise TargError("config.train.knowledge_examples is 0, and there are no dialogues either")
    validation = shuffle(data.validation.examples, np.random.default_rng(config.seed))
    validation = validation[: train.validation_examples]
    # Hosts must encode together, but each searches only for its own share of a batch.
    dialogues = [example.dialogue for examples in (*epochs, validation) for example in examples]
    said = {turn.text for dialogue in dialogues for turn in dialogue.turns[-TURNS:]}
    embedder.encoder.keep_turns(embedder.tokenizer.queries(list(said)))
    shape = packer.measure(epochs[-1 if extra_replies else 0], train.device_batch_size)
    batcher = Batcher(packer, shape, mesh, packs_per_step, config.seed)
    steps: list[Step] = []
    for number, examples in enumerate(epochs):
        steps += batcher.plan(examples, generates=number >= train.selection_epochs)
    validation_steps = batcher.plan(validation, generates=True)

    updater = Updater(model, config, mesh, len(steps), sum(step.generates for step in steps))
    encodings, intent = None, None
    if not settings.shared_encoder:
        backend = JaxBackend(model.without_generator(), mesh)
        table = encode_candidates(backend, candidates, settings).head
        if not updater.trains("turn_encoder.", "head.markers"):
            turns = sorted(packer.turns(itertools.chain(*epochs, validation)))
            packer.encoded_turns = dict(zip(turns, itertools.count(len(table))))
            table = np.concatenate([table, backend.turn_encoder.load(turns).vector])
        encodings = mesh.put(table, mesh.replicated)
        if train.intent_weight:
            intent = _fitted_intent(config, data, backend, candidates)
    validator = Validator(validation, retriever, candidates, mesh, config.reply, intent)
    return Trainer(config, updater, batcher, steps, validation_steps, validator, encodings)


def _with_replies_to_learn(
    config: ConfigDict, data: RunData, fixed: Path, mesh: devices.Devices
) -> RunData:
    knowledge, count = data.train.knowledge, len(data.train.examples)
    examples, folder = [*data.train.examples, *data.extra], fixed / model_folder.VERIFIER
    if config.train.check_replies:
        verifier = Verifier(Entailment(folder, open_encoder(folder, mesh, config.runtime.dtype)))
        examples = checked(verifier, knowledge, examples)
    if config.train.one_closing:
        examples = with_one_closing(examples)
    train = Split(knowledge, tuple(examples[:count]))
    return dataclasses.replace(data, train=train, extra=examples[count:])


def _fitted_intent(
    config: ConfigDict, data: RunData, backend: JaxBackend, candidates: Candidates
) -> Intent:
    questions: dict[bool, set[Tokens]] = {True: set(), False: set()}
    for example in (*data.train.examples, *data.extra):
        assert example.label
        turn = example.dialogue.turns[-1]
        questions[example.label.seeks_knowledge].add(candidates.as_question(turn))
    if not all(questions.values()):
        raise TargError("config.train.intent_weight needs turns that seek knowledge, and others")
    seeking, other = (backend.knowledge_encoder.load(sorted(own)) for own in questions.values())
    return Intent.fit(seeking.vector, other.vector, config.train.intent_weight, config.seed)
