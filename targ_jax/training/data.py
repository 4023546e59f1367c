"""The splits that a config names."""

import dataclasses
import logging
from collections.abc import Sequence

from ml_collections import ConfigDict

from targ_jax.data import benchmarks
from targ_jax.data.extra import read_extra
from targ_jax.data.types import Example, Split, by_dialogue
from targ_jax.errors import TargError
from targ_jax.evaluation.questions import Question, read_questions
from targ_jax.reading.columns import named_columns
from targ_jax.reading.knowledge import read_files
from targ_jax.reading.logs import read_dialogues

_HELD_OUT_EVERY = 10  # of a user's own dialogues


@dataclasses.dataclass(frozen=True)
class RunData:
    """`validation` chooses the best checkpoint, and `evaluation` is scored after training."""

    train: Split
    validation: Split
    evaluation: dict[str, Split]
    questions: Sequence[Question] = ()  # a user's own, which are scored too
    extra: Sequence[Example] = ()  # more to train on, of one turn each

    def extra_replies(self) -> list[Example]:
        return [example for example in self.extra if example.label and example.label.reply]


def load_data(config: ConfigDict) -> RunData:
    """Reads everything at the start, so that a bad file is found before any training."""
    extra = read_extra(config.extra) if config.extra else ()
    used = [e for e in extra if config.train.extra_replies or not (e.label and e.label.reply)]
    load = _load_own if config.dataset == "custom" else _load_benchmark
    return dataclasses.replace(load(config), extra=tuple(used))


def _load_benchmark(config: ConfigDict) -> RunData:
    names = []
    for name in config.eval_splits:
        if benchmarks.has_split(config.dataset, config.data_dir, name):
            names.append(name)
        elif name != config.validation_split:
            logging.getLogger(__name__).warning("No labelled %r split to evaluate on", name)
    splits = {
        name: benchmarks.load_split(config.dataset, config.data_dir, name)
        for name in dict.fromkeys(["train", config.validation_split, *names])
    }
    train, validation = splits["train"], splits[config.validation_split]
    if validation.knowledge != train.knowledge:
        raise TargError("config.validation_split must have the same knowledge as the train split")
    return RunData(train, validation, {name: splits[name] for name in names})


def _load_own(config: ConfigDict) -> RunData:
    columns, encoding = named_columns(config.columns), config.encoding
    knowledge = read_files(config.knowledge, config.strict, columns, encoding).knowledge
    examples = read_dialogues(config.dialogues, knowledge, encoding) if config.dialogues else ()
    questions = read_questions(config.questions, knowledge, encoding) if config.questions else []
    if questions and questions[0].answerable is None:
        raise TargError(f"{config.questions}: has no labels to score a model by")
    return RunData(*held_out(Split(knowledge, examples)), {}, questions)


def held_out(split: Split) -> tuple[Split, Split]:
    """The dialogues to train on, and those to validate on."""
    parts: tuple[list[Example], list[Example]] = [], []
    for number, own in enumerate(by_dialogue(split.examples), start=1):
        parts[number % _HELD_OUT_EVERY == 0].extend(own)
    return Split(split.knowledge, tuple(parts[0])), Split(split.knowledge, tuple(parts[1]))
