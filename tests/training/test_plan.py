import collections
import itertools
import json
import shutil

import jax
import numpy as np

from targ_jax.data.messages import as_dialogue
from targ_jax.data.types import Example
from targ_jax.training.data import load_data
from targ_jax.training.epochs import shuffle
from tests.training.trainers import make_trainer


def epochs_of(trainer):
    current = []
    for step in trainer.steps:
        current += [example for pack in step.packs for example in pack]
        if step.ends_epoch:
            yield current
            current = []


def test_each_epoch_has_each_example_once(trainer_and_model, document_run):
    trainer, _ = trainer_and_model
    everything = collections.Counter(e.id for e in load_data(document_run.config).train.examples)
    counts = [collections.Counter(e.id for e in epoch) for epoch in epochs_of(trainer)]
    assert counts == [everything] * 4


def test_shuffling_moves_whole_dialogues():
    examples = [
        Example(f"{dialogue}{turn}", as_dialogue([dialogue, *["more"] * 2 * turn]))
        for dialogue in "abcdefgh"
        for turn in range(2)
    ]
    orders = ["".join(e.id for e in shuffle(examples, np.random.default_rng(n))) for n in (0, 1)]
    assert orders[0] != orders[1]
    assert all(f"{dialogue}0{dialogue}1" in order for dialogue in "abcdefgh" for order in orders)


def test_an_encoder_in_training_meets_each_document_once_an_epoch(document_run, tmp_path):
    data = shutil.copytree(document_run.config.data_dir, tmp_path / "data")
    file = data / "doc2dial_dial_train.json"
    content = json.loads(file.read_text())
    for documents in content["dial_data"].values():
        for own in documents.values():
            own += [one | {"dial_id": f"{one['dial_id']}{n}"} for one in own for n in "abc"]
    file.write_text(json.dumps(content))
    fields = {"data_dir": data, "model.shared_encoder": True, "generator": ""}
    trainer, _ = make_trainer(document_run.but(fields).config)
    for epoch in epochs_of(trainer):
        met = [name for name, _ in itertools.groupby(e.dialogue.document for e in epoch)]
        assert len(met) == len(set(met)) > 1


def test_steps_share_one_shape_and_hold_each_text_once(trainer_and_model):
    trainer, _ = trainer_and_model
    shapes = set()
    for number, step in enumerate(trainer.steps):
        batch = trainer.batcher.batch(step, number, with_knowledge=False)
        shapes.add(tuple(array.shape for array in jax.tree.leaves(batch)))
        turns = {turn for example in step.packs[0] for turn in example.dialogue.turns[-3:]}
        assert np.max(batch.turns.segments) == len(turns)
    assert len(shapes) == 1
