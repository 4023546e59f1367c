"""Writes `run.tar.xz` with the release that stored format 1. From the repository's root:

git worktree add /tmp/release ba7ad81
(cd /tmp/release && PYTHONPATH=. python "$OLDPWD/tests/format_1/make.py")
"""

import json
import os
import shutil
import signal
import tarfile
import tempfile
from pathlib import Path

ARGUMENTS = [
    "--config=configs/quickstart.py",
    *("--config.encoder=bert", "--config.generator=bart", "--config.runtime.dtype=float32"),
    *("--config.model.members=1", "--config.model.width=4", "--config.model.text_rank=2"),
    *("--config.model.history_turns=3", "--config.train.selection_epochs=0"),
    *("--config.reply.max_tokens=8", "--config.reply.beams=2"),
]
DIALOGUES = [
    ["Can my dog stay at Heron Lodge?"],
    ["I need a room.", "Try Saltmarsh Inn.", "Is there parking?"],
    ["Can my bicycle go on the ferry?"],
]


def main():
    from targ_jax import Targ
    from targ_jax.main import main as run
    from targ_jax.training.loop import Trainer
    from tests import tiny_models as tiny

    def stop_early(self, state, step, number, window, advance=Trainer._advance):
        if number == 3:
            signal.raise_signal(signal.SIGTERM)
        return advance(self, state, step, number, window)

    archive = Path(__file__).resolve().with_name("run.tar.xz")
    shutil.copytree("configs", (folder := Path(tempfile.mkdtemp())) / "configs")
    os.chdir(folder)
    tiny.WIDTH, tiny.HEADS, tiny.INNER, tiny.POSITIONS = 4, 2, 4, 256
    tiny.write_tiny_bert("bert", layers=1)
    tiny.write_tiny_bart("bart", layers=1)
    Trainer._advance = stop_early
    run([*ARGUMENTS, "--workdir=stopped"])
    run([*ARGUMENTS, f"--workdir={shutil.copytree('stopped', 'finished')}"])
    shutil.copytree("finished/model", "model")

    bot, expected = Targ.load("model", dtype="float32"), []
    bot.detection_threshold = 0
    bot.writer._with_best = lambda reply, _, beams: expected.append([beams.tolist()]) or reply
    for turns in DIALOGUES:
        reply = bot.respond(turns)
        expected[-1] += [reply.confidence, [(e.source, e.probability) for e in reply.evidence]]
    Path("expected.json").write_text(json.dumps(expected))
    record = json.loads(Path("stopped/config.json").read_text())
    record["config"]["data_dir"] = "sample"  # in place of a path on this machine
    Path("stopped/config.json").write_text(json.dumps(record))
    with tarfile.open(archive, "w:xz") as file:
        for name in ("bert", "bart", "model", "stopped", "expected.json"):
            file.add(name)


if __name__ == "__main__":
    main()
