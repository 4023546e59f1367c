"""What `--config` runs: train or resume, then predict, score and report."""

import logging
import random
from typing import Any

import msgspec
from etils import epath
from jax.experimental import multihost_utils
from ml_collections import ConfigDict

from targ_jax import atomic, devices
from targ_jax.api import Targ
from targ_jax.augmentation.synthetic import Synthesiser
from targ_jax.config import base_config, flatten, validate
from targ_jax.data import benchmarks
from targ_jax.data.types import Reply, Split
from targ_jax.evaluation import official
from targ_jax.evaluation.comparison import TOTALS, Totals
from targ_jax.evaluation.headline import score_replies
from targ_jax.evaluation.outcomes import Outcomes
from targ_jax.model_folder import is_remote
from targ_jax.report.page import render_report
from targ_jax.training import run_folder
from targ_jax.training.data import RunData, load_data
from targ_jax.training.run import before_training, train

Findings = tuple[dict[str, dict[str, Any]], dict[str, tuple[Split, list[Reply]]]]

_MADE_UP_QUESTIONS = 200
_BEFORE = "_before_training"

logger = logging.getLogger(__name__)


def run(config: ConfigDict, workdir: epath.PathLike) -> dict[str, dict[str, Any]]:
    """Fills the run's folder, and returns each evaluated split's scores (on the first host)."""
    validate(config)
    folder = (
        epath.Path(workdir) if is_remote(workdir) else epath.Path(workdir).expanduser().resolve()
    )
    data = load_data(config)
    devices.keep_compilations()
    with run_folder.occupy(folder):
        data = train(config, data, folder)
        multihost_utils.sync_global_devices("the model is written")
        evaluate = _evaluate_own if config.dataset == "custom" else _evaluate_benchmark
        scores, results = evaluate(config, data, folder)
        if devices.is_leader():
            about = _about(config, folder)
            for name, own in scores.items():
                scored = name.removesuffix(_BEFORE)
                turns = len(results[scored][1] if scored in results else data.questions)
                before = {"model": config.init_from or None} if scored != name else {}
                named = {"about": about | before | {"split": scored, "turns": turns}}
                atomic.write_json(folder / "eval" / name / "scores.json", own | named)
            for name, result in results.items():
                totals = msgspec.json.encode(Totals.of(*result)).decode()
                atomic.write_text(folder / "eval" / name / TOTALS, totals)
            about |= {f"{name} turns": len(replies) for name, (_, replies) in results.items()}
            page = render_report(
                folder.name, run_folder.read_metrics(folder), results, scores, about
            )
            atomic.write_text(folder / "report.html", page)
            logger.info("The model and report.html are in %s", folder)
    return scores if devices.is_leader() else {}


def _about(config: ConfigDict, workdir: epath.Path) -> dict[str, Any]:
    """The settings are those that are not the defaults."""
    given, usual = (flatten(one.to_dict()) for one in (config, base_config()))
    settings = {name: value for name, value in given.items() if value != usual[name]}
    data = config.knowledge or config.data_dir or f"the official {config.dataset}"
    return {"model": str(workdir / "model"), "data": data, "settings": settings}


def _evaluate_benchmark(config: ConfigDict, data: RunData, workdir: epath.Path) -> Findings:
    scores, results = {}, {}
    for name, split in data.evaluation.items():
        logger.info("Evaluating on %s", name)
        replies = _trained(config, workdir, split).predict([e.dialogue for e in split.examples])
        if devices.is_leader():
            results[name], folder = (split, replies), workdir / "eval" / name
            official.write_predictions(config.dataset, split, replies, folder)
            references = benchmarks.references_path(config.dataset, config.data_dir, name)
            scores[name] = official.score(references, folder)
    return scores, results


def _evaluate_own(config: ConfigDict, data: RunData, workdir: epath.Path) -> Findings:
    """Before and after training, on held-out dialogues and the user's questions.

    With neither, questions are made from the knowledge, which flatters both.
    """
    name, split = config.validation_split, data.validation
    if not (split.examples or data.questions):
        synthesiser = Synthesiser(split.knowledge, random.Random(config.seed + 1))
        made_up = tuple(synthesiser.example() for _ in range(_MADE_UP_QUESTIONS))
        name, split = "made_up_questions", Split(split.knowledge, made_up)
    scores: dict[str, dict[str, Any]] = {}
    results = {}
    for suffix in (_BEFORE, ""):
        bot = (
            before_training(config, split.knowledge) if suffix else _trained(config, workdir, split)
        )
        if split.examples:
            results[name] = split, bot.respond_all([e.dialogue for e in split.examples])
            scores[name + suffix] = score_replies(*results[name])
        if data.questions:
            replies = bot.respond_all([question.dialogue for question in data.questions])
            figures = Outcomes.of(data.questions, replies).figures()
            scores["questions" + suffix] = {key: figures[key] for key in figures["intervals"]}
    return scores, results


def _trained(config: ConfigDict, workdir: epath.Path, split: Split) -> Targ:
    """Goes through the written model folder, so that the scores are those of what is shipped."""
    return Targ.load(
        workdir / "model",
        split.knowledge,
        dtype=config.runtime.dtype,
        shard_parameters=config.runtime.shard_parameters,
        progress=devices.is_leader(),
    )
