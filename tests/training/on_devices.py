"""Run as a script on any number of devices: saves the first step's loss and gradients."""

import json
import sys

import jax
import numpy as np

from targ_jax import devices
from targ_jax.cli.config_file import load_config
from tests.training.trainers import make_trainer


def main(output, nodes, *overrides):
    devices.device_grid = lambda all_of_them: np.reshape(all_of_them, (int(nodes), -1))
    trainer, model = make_trainer(load_config("quickstart", overrides), packs=8)
    updater = trainer.updater
    state = updater.initial_state(model)
    batch = trainer.batcher.batch(trainer.steps[0], 1, with_knowledge=False)
    gradients, tally = jax.jit(updater.gradients)(state, batch, trainer.encodings)
    flat = {name: value for group in gradients.values() for name, value in group.items()}
    np.savez(output, loss=updater.means(tally)["loss"], **flat)
    arrays = jax.tree.leaves(state)
    share = sum(x.addressable_shards[0].data.nbytes for x in arrays) / sum(x.nbytes for x in arrays)
    tokens = np.sum(np.asarray(batch.replies.target.segments) > 0, axis=(2, 3))
    print(json.dumps({"share": share, "tokens": tokens.ravel().tolist()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
