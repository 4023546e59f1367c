"""What `--config` runs: train or resume, then predict, score and report."""

import json
import logging
from typing import Any

from etils import epath
from jax.experimental import multihost_utils
from ml_collections import ConfigDict

from targ_jax import atomic, devices
from targ_jax.api import Targ
from targ_jax.config import validate
from targ_jax.data import benchmarks
from targ_jax.data.types import Reply, Split
from targ_jax.evaluation import official
from targ_jax.evaluation.headline import score_replies
from targ_jax.model_folder import is_remote
from targ_jax.report.page import render_report
from targ_jax.training import run_folder
from targ_jax.training.data import load_data
from targ_jax.training.run import train

logger = logging.getLogger(__name__)


def run(config: ConfigDict, workdir: epath.PathLike) -> dict[str, dict[str, Any]]:
    """Fills the run's folder, and returns each evaluated split's scores (on the first host)."""
    validate(config)
    folder = (
        epath.Path(workdir) if is_remote(workdir) else epath.Path(workdir).expanduser().resolve()
    )
    data = load_data(config)
    devices.keep_compilations()
    scores, results = {}, {}
    with run_folder.occupy(folder):
        train(config, data, folder)
        multihost_utils.sync_global_devices("the model is written")
        for name, split in data.evaluation.items():
            logger.info("Evaluating on %s", name)
            replies = _answer(config, folder, split)
            if devices.is_leader():
                results[name] = (split, replies)
                scores[name] = _score(config, name, split, replies, folder / "eval" / name)
        if devices.is_leader():
            records = run_folder.read_metrics(folder)
            page = render_report(folder.name, records, results, scores)
            atomic.write_text(folder / "report.html", page)
            logger.info("The model and report.html are in %s", folder)
    return scores


def _answer(config: ConfigDict, workdir: epath.Path, split: Split) -> list[Reply]:
    """Goes through the written model folder, so that the scores are those of what is shipped."""
    bot = Targ.load(
        workdir / "model",
        split.knowledge,
        dtype=config.runtime.dtype,
        shard_parameters=config.runtime.shard_parameters,
        progress=devices.is_leader(),
    )
    answer = bot.respond_all if config.dataset == "custom" else bot.predict
    return answer([example.dialogue for example in split.examples])


def _score(
    config: ConfigDict, name: str, split: Split, replies: list[Reply], folder: epath.Path
) -> dict[str, Any]:
    if config.dataset == "custom":
        scores = score_replies(split, replies)
    else:
        official.write_predictions(config.dataset, split, replies, folder)
        references = benchmarks.references_path(config.dataset, config.data_dir, name)
        scores = official.score(references, folder)
    atomic.write_text(folder / "scores.json", json.dumps(scores, indent=2) + "\n")
    return scores
