"""The examples of each epoch, in order. They follow from the seed."""

import itertools
import random
from collections.abc import Iterator, Sequence

import numpy as np
from ml_collections import ConfigDict

from targ_jax.data.synthetic import Author
from targ_jax.data.types import Example, Split
from targ_jax.data.variations import Varier


def training_epochs(config: ConfigDict, split: Split) -> Iterator[list[Example]]:
    """The split's dialogues, varied if the config says so, among any made from the knowledge."""
    train, writing = config.train, random.Random(config.seed)
    if train.vary_dialogues or train.knowledge_examples:
        author = Author(split.knowledge, writing)
        varier = Varier(split.knowledge, split.examples, author, writing)
    for number in range(train.selection_epochs + train.joint_epochs):
        dialogues = _dialogues(split.examples)
        if train.vary_dialogues:
            dialogues = [list(varier.vary(dialogue)) for dialogue in dialogues]
        dialogues += [[author.example()] for _ in range(train.knowledge_examples)]
        yield _shuffled(dialogues, np.random.default_rng([config.seed, number]))


def shuffle(examples: Sequence[Example], rng: np.random.Generator) -> list[Example]:
    """Shuffles whole dialogues, whose examples stay together because they share their turns."""
    return _shuffled(_dialogues(examples), rng)


def _dialogues(examples: Sequence[Example]) -> list[list[Example]]:
    runs = itertools.groupby(examples, key=lambda example: example.dialogue.turns[0])
    return [list(run) for _, run in runs]


def _shuffled(dialogues: list[list[Example]], rng: np.random.Generator) -> list[Example]:
    return [example for number in rng.permutation(len(dialogues)) for example in dialogues[number]]
