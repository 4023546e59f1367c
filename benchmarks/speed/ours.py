"""targ-jax, through the calls that users make."""

import resource
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import jax
from ml_collections import ConfigDict

from benchmarks.common import own_cache
from benchmarks.speed.job import (
    TRAINING_STEPS,
    Case,
    Job,
    Timing,
    measure,
    measure_bulk,
    peak_gigabytes,
    single_cases,
)
from targ_jax import Targ, devices
from targ_jax.cli.config_file import load_config
from targ_jax.data.types import Dialogue
from targ_jax.generation import writing
from targ_jax.model.targ import TargModel
from targ_jax.reading.knowledge import read_knowledge
from targ_jax.training.data import load_data
from targ_jax.training.loop import Trainer
from targ_jax.training.packs import Pack
from targ_jax.training.preparing import make_trainer
from targ_jax.training.starting import starting_model


def training(job: Job) -> Timing:
    devices.keep_freed_memory()
    trainer, model = joint_trainer(job)
    state = trainer.updater.initial_state(model)
    del model

    def step(batch: Pack) -> None:
        nonlocal state
        state, _, _ = jax.block_until_ready(trainer.updater.update(state, batch, trainer.encodings))

    first, *batches = training_batches(trainer)
    return measure(step, batches, lambda: step(first), lambda b: int(b.targets.present.sum()))


def reply(job: Job) -> Timing:
    return _one_by_one(Targ.load(job.model, job.knowledge), job)


def selection(job: Job) -> Timing:
    return _one_by_one(Targ.load(job.model, job.knowledge, generate=False), job)


def question(job: Job) -> Timing:
    """With no model, and no history."""
    bot = Targ.load(knowledge=job.knowledge, encoder=job.search_encoder)
    questions = [case.dialogue.turns[-1].text for case in single_cases(job)]
    return measure(bot.respond, questions, bot.warm_up)


def later_turn(job: Job) -> Timing:
    return _one_by_one(Targ.load(knowledge=job.knowledge, encoder=job.search_encoder), job)


def bulk(job: Job) -> Timing:
    devices.keep_freed_memory()
    bot = Targ.load(job.model, job.knowledge)
    return measure_bulk(lambda cases: bot.respond_all([one.dialogue for one in cases]), job.cases)


def generation(job: Job, work: str) -> Timing:
    """One of the works that reply, without its selection, as the peers do it."""
    if work == "bulk":
        devices.keep_freed_memory()
    bot = Targ.load(job.model, job.knowledge)
    cases = job.cases if work == "bulk" else single_cases(job)
    dialogues = [case.dialogue for case in cases]
    choices = dict(zip(dialogues, bot.selector.choose(dialogues, 0), strict=True))

    def write(cases: Sequence[Case]) -> None:
        generator, verifier = bot.parts.generator, bot.parts.verifier
        assert generator and verifier
        dialogues = [case.dialogue for case in cases]
        chosen = [choices[one] for one in dialogues]
        drafts = generator.drafts(bot.knowledge, dialogues, chosen, lambda _: None)
        writing.verified(verifier, bot.knowledge, dialogues, [c.reply for c in chosen], drafts)

    if work == "bulk":
        return measure_bulk(write, cases)
    return measure(lambda case: write([case]), cases, bot.warm_up)


def loading(job: Job) -> Timing:
    """From new passages to the search's whole index of them."""
    knowledge = read_knowledge(job.knowledge)[: job.passages]
    bot = Targ.load(knowledge=knowledge[:1], encoder=job.search_encoder)

    def warm_up() -> None:
        bot.update(knowledge[:64])
        bot.update(knowledge[:1])  # so that it has none of them left

    with own_cache():
        return measure(bot.update, [knowledge], warm_up)


def start(job: Job, with_model: bool = False) -> Timing:
    """A whole `chat` process that answers one question. The first one fills the caches."""
    command = [sys.executable, "-m", "targ_jax.main", "chat", f"--knowledge={job.knowledge}"]
    if with_model or job.random_weights:
        command.append(f"--model={job.model}" if with_model else f"--encoder={job.search_encoder}")

    def chat(question: str) -> None:
        subprocess.run(command, input=question, text=True, check=True, capture_output=True)

    question = " ".join(job.cases[0].dialogue.turns[-1].text.split())
    timing = measure(chat, [question] * 3, lambda: chat(question))
    timing.gigabytes = peak_gigabytes(resource.RUSAGE_CHILDREN)
    return timing


def joint_config(job: Job) -> ConfigDict:
    """The job's config, going on from its model with the joint objective."""
    fields = [f"init_from={job.model}", "train.selection_epochs=0", "eval_splits=", "extra="]
    fields += ["train.intent_weight=0", "train.check_replies=False"]  # which no step times
    fields += ["train.joint_epochs=1"]
    return load_config(job.config, [*job.overrides, *(f"--config.{field}" for field in fields)])


def joint_trainer(job: Job) -> tuple[Trainer, TargModel]:
    config = joint_config(job)
    data = load_data(config)
    with TemporaryDirectory() as folder:
        model = starting_model(config, data, Path(folder))
        return make_trainer(config, data, model, Path(folder), devices.Devices(), 1), model


def training_batches(trainer: Trainer) -> Iterator[Pack]:
    for number, step in enumerate(trainer.steps[: 1 + TRAINING_STEPS]):
        yield trainer.batcher.batch(step, number, with_knowledge=False)


def _one_by_one(bot: Targ, job: Job) -> Timing:
    """As in a conversation, the turns before the last exchange have been read already."""

    def read_history(case: Case) -> None:
        if earlier := case.dialogue.turns[:-2]:
            bot.selector.choose([Dialogue(earlier, case.dialogue.document)], 0)

    def respond(case: Case) -> None:
        bot.respond(case.dialogue.turns, case.dialogue.document)

    return measure(respond, single_cases(job), bot.warm_up, before=read_history)
