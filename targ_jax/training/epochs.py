"""The examples of each epoch, in order. They follow from the seed."""

import random
from collections.abc import Iterator, Sequence

import numpy as np
from ml_collections import ConfigDict

from targ_jax.augmentation.synthetic import Synthesiser
from targ_jax.augmentation.variations import Augmenter
from targ_jax.data.types import Example, Split, by_dialogue


def training_epochs(
    config: ConfigDict, split: Split, extra_replies: Sequence[Example], by_document: bool = False
) -> Iterator[list[Example]]:
    """The split's dialogues, varied if the config says so, among any made from the knowledge.

    The extra replies are shared out among the epochs that train the generator. `by_document` keeps
    a document's dialogues together, for an encoder that reads it anew at each step that has it.
    """
    train, writing = config.train, random.Random(config.seed)
    if train.vary_dialogues or train.knowledge_examples:
        synthesiser = Synthesiser(split.knowledge, writing)
        augmenter = Augmenter(split.knowledge, split.examples, synthesiser, writing)
    for number in range(train.selection_epochs + train.joint_epochs):
        dialogues = by_dialogue(split.examples)
        if train.vary_dialogues:
            dialogues = [list(augmenter.vary(dialogue)) for dialogue in dialogues]
        dialogues += [[synthesiser.example()] for _ in range(train.knowledge_examples)]
        if (joint := number - train.selection_epochs) >= 0:
            dialogues += [[example] for example in extra_replies[joint :: train.joint_epochs]]
        if by_document:
            dialogues = _by_document(dialogues)
        yield _shuffled(dialogues, np.random.default_rng([config.seed, number]))


def shuffle(examples: Sequence[Example], rng: np.random.Generator) -> list[Example]:
    """Shuffles whole dialogues, whose examples stay together because they share their turns."""
    return _shuffled(by_dialogue(examples), rng)


def _by_document(dialogues: list[list[Example]]) -> list[list[Example]]:
    joined: dict[str | int, list[Example]] = {}
    for number, own in enumerate(dialogues):
        joined.setdefault(own[0].dialogue.document or number, []).extend(own)
    return list(joined.values())


def _shuffled(dialogues: list[list[Example]], rng: np.random.Generator) -> list[Example]:
    return [example for number in rng.permutation(len(dialogues)) for example in dialogues[number]]
