"""Trains a few steps on a benchmark's training split, copied to the official amount of data.

It shows what grows with the data, apart from the encoders' own arithmetic: they are one narrow,
random layer, and training replies are not checked. Give the config with its --config.data_dir.
"""

import argparse
import json
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import transformers
from flax import nnx
from ml_collections import ConfigDict

from benchmarks.common import own_cache
from benchmarks.speed.job import peak_gigabytes
from targ_jax import devices
from targ_jax.cli.config_file import load_config
from targ_jax.config import encoder_names
from targ_jax.data import doc2dial, dstc9
from targ_jax.encoding import hub
from targ_jax.encoding.architecture import BertConfig
from targ_jax.model import weights
from targ_jax.model.layers import Compute
from targ_jax.model.transformer import Encoder
from targ_jax.report.tables import markdown
from targ_jax.training.data import load_data
from targ_jax.training.preparing import make_trainer
from targ_jax.training.starting import starting_model

_STEPS = 12  # after one that compiles
_SAID = ("text", "utterance", "response", "dial_id")  # the fields that tell a copy apart


def marked(node: Any, copy: int) -> Any:
    """A JSON value in which all that is said ends in the number of the copy."""
    if isinstance(node, list):
        return [marked(item, copy) for item in node]
    if isinstance(node, dict):
        return {k: f"{v} {copy}" if k in _SAID else marked(v, copy) for k, v in node.items()}
    return node


def copied(node: Any, copies: int) -> Any:
    """Lengthens the outermost lists, which in both benchmarks are those of dialogues."""
    if isinstance(node, dict):
        return {key: copied(value, copies) for key, value in node.items()}
    return [item for copy in range(copies) for item in marked(node, copy)]


def enlarge(config: ConfigDict, copies: int, folder: Path) -> None:
    """Points the config at the larger data and the narrow encoder, which it writes."""
    data, encoder = folder / "data", folder / "encoder"
    shutil.copytree(config.data_dir, data, copy_function=shutil.copyfile)
    for name in (dstc9 if config.dataset == "dstc9" else doc2dial).split_files("train")[1:]:
        (data / name).write_text(json.dumps(copied(json.loads((data / name).read_bytes()), copies)))
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(
        hub.resolve(encoder_names(config)[0])
    )
    shape = BertConfig(
        vocab_size=len(tokenizer),
        hidden_size=48,
        num_hidden_layers=1,
        intermediate_size=48,
    )
    weights.save_encoder(Encoder(shape, Compute(), rngs=nnx.Rngs(0)), encoder)
    tokenizer.save_pretrained(encoder)
    config.data_dir, config.encoder, config.train.check_replies = str(data), str(encoder), False


def figures(config: ConfigDict, fixed: Path) -> dict[str, float]:
    started = time.perf_counter()
    data = load_data(config)
    read = time.perf_counter()
    model = starting_model(config, data, fixed)
    trainer = make_trainer(config, data, model, fixed, devices.Devices(), 1)
    prepared, state, times = time.perf_counter(), trainer.updater.initial_state(model), []
    steps = trainer.steps[-1 - _STEPS :]
    for number, step in enumerate(steps):
        batch = trainer.batcher.batch(step, number, with_knowledge=trainer.encodings is None)
        state, _, _ = jax.block_until_ready(trainer.updater.update(state, batch, trainer.encodings))
        times.append(time.perf_counter())
    return {
        "Examples": len(data.train.examples),
        "Reading, s": read - started,
        "Preparing, s": prepared - read,
        "Steps planned": len(trainer.steps),
        "Steps a minute": 60 * (len(times) - 1) / (times[-1] - times[0]),
        "Peak GB": peak_gigabytes(),
    }


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--config", required=True)
    parser.add_argument("--copies", type=int, default=10)
    arguments, overrides = parser.parse_known_args(argv)

    config = load_config(arguments.config, overrides)
    devices.keep_freed_memory()
    with own_cache() as folder:
        enlarge(config, arguments.copies, folder)
        found = figures(config, folder / "fixed")
    print(markdown(list(found), [[f"{round(x, 1):,}" for x in found.values()]]))


if __name__ == "__main__":
    main()
