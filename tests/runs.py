"""Training runs on tiny random models, started in this process or in their own."""

import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from targ_jax.cli.config_file import load_config
from targ_jax.main import main

ROOT = Path(__file__).parent.parent


@dataclasses.dataclass
class TinyRun:
    config_file: str
    workdir: Path
    fields: dict

    @classmethod
    def faq(cls, tiny, workdir):
        """On the bundled sample."""
        fields = {"model.candidates": 16, "train.joint_epochs": 1, "train.knowledge_examples": 8}
        return cls("quickstart.py", workdir, _small(tiny) | fields)

    @classmethod
    def documents(cls, tiny, workdir):
        """Five examples in three packs an epoch, for four epochs."""
        fields = {"data_dir": tiny / "doc2dial", "model.candidates": 8, "train.joint_epochs": 4}
        return cls("doc2dial.py", workdir, _small(tiny) | fields | {"train.device_batch_size": 2})

    def but(self, fields=(), workdir=None):
        return TinyRun(self.config_file, workdir or self.workdir, self.fields | dict(fields))

    @property
    def overrides(self):
        return [f"--config.{field}={value}" for field, value in self.fields.items()]

    @property
    def config(self):
        return load_config(str(ROOT / "configs" / self.config_file), self.overrides)

    @property
    def arguments(self):
        config = ROOT / "configs" / self.config_file
        return [f"--config={config}", f"--workdir={self.workdir}", *self.overrides]

    @property
    def model(self):
        return self.workdir / "model"

    def train(self):
        assert main(self.arguments) == 0
        return self

    def start(self, *flags, devices=1):
        return start("-m", "targ_jax.main", *self.arguments, *flags, devices=devices)

    def metrics(self, split="train"):
        lines = (self.workdir / "metrics.jsonl").read_text().splitlines()
        return [record for record in map(json.loads, lines) if record["split"] == split]

    def checkpoints(self):
        names = [path.name for path in self.workdir.glob("checkpoints/*")]
        return sorted(int(name) for name in names if name.isdigit())


def start(*arguments, devices=1, folder=ROOT):
    return subprocess.Popen(
        [sys.executable, *arguments],
        env=os.environ | {"JAX_NUM_CPU_DEVICES": str(devices)},
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, status=0):
    """The process's standard output and error, once it has ended as expected."""
    try:
        output, errors = process.communicate(timeout=900)
    finally:
        process.kill()
    assert process.returncode == status, errors
    return output, errors


def assert_same_weights(first, second, tolerance=0.0):
    """Compares every tensor in two model folders."""
    files = sorted(path.relative_to(first) for path in first.rglob("*.safetensors"))
    assert files
    for file in files:
        ours, theirs = load_file(first / file), load_file(second / file)
        assert ours.keys() == theirs.keys()
        for name, tensor in ours.items():
            np.testing.assert_allclose(theirs[name], tensor, rtol=0, atol=tolerance, err_msg=name)


def recorded_beams(bot):
    """A list that gets the tokens of each reply's beams. A random generator never finishes one."""
    tokens = []
    bot.parts.generator._texts = lambda beams: tokens.append(beams.tolist()) or []
    return tokens


def _small(tiny):
    return {
        "encoder": tiny / "bert",
        "generator": tiny / "bart",
        "verifier": tiny / "verifier",
        "model.width": 8,
        "model.history_turns": 3,
        "train.selection_epochs": 0,
        "train.frozen": "",
        "reply.beams": 2,
        "reply.max_tokens": 12,
        "reply.common_tokens": 4,
        "runtime.dtype": "float32",
        "runtime.log_every_steps": 1,
    }
