"""Writes a run's `model/`, or changes in it what the config has changed."""

import dataclasses
import logging
import shutil
from pathlib import Path
from typing import Any

from etils import epath
from ml_collections import ConfigDict

from targ_jax import devices, model_folder
from targ_jax.encoding.tokens import Tokenizer
from targ_jax.generation.settings import Search
from targ_jax.model import store
from targ_jax.model.targ import TargModel
from targ_jax.reading.knowledge import write_knowledge
from targ_jax.selection.correction import Experience
from targ_jax.training import run_folder
from targ_jax.training.data import RunData
from targ_jax.training.replies import vocabulary
from targ_jax.training.validation import Validator

logger = logging.getLogger(__name__)


def export(
    config: ConfigDict,
    data: RunData,
    workdir: epath.Path,
    record: dict[str, Any],
    model: TargModel,
    validator: Validator,
    fixed: Path,
) -> None:
    """All hosts must call it together, and the first one writes."""
    chooses = "best" in (config.reply.selector, (record["exported"] or {}).get("selector"))
    favoured = chooses and validator.favours(model)
    if config.reply.selector == "best" and not favoured:
        logger.info("No dialogues show the head to do better, so the search will select alone")
    near_miss = validator.near_miss()
    if not devices.is_leader():
        return

    def manifest(reply: dict[str, Any]) -> model_folder.Manifest:
        written = _manifest(config, ConfigDict(reply), data, model, fixed, favoured)
        return dataclasses.replace(written, near_miss=near_miss)

    reply, target = record["config"]["reply"], workdir / "model"
    if record["exported"] and (target / model_folder.MANIFEST).exists():
        _update(target, manifest(reply | record["exported"]), manifest(reply))
    else:
        with model_folder.writing(target) as folder:
            shutil.copymode(folder, fixed)  # or it would get a temporary folder's
            shutil.copytree(fixed, folder, dirs_exist_ok=True)
            model_folder.write_experience(Experience.of(data.train.knowledge), folder)
            write_knowledge(data.train.knowledge, folder / model_folder.KNOWLEDGE)
            if validator.intent:
                validator.intent.write(folder / model_folder.INTENT)
            store.save(model, manifest(reply), folder)
    run_folder.write_record(workdir, record | {"exported": reply})


def _update(folder: epath.Path, old: model_folder.Manifest, new: model_folder.Manifest) -> None:
    """Changes in a written model only what the config has changed, since its owner may edit it."""
    if changes := {name: value for name, value in vars(new).items() if value != vars(old)[name]}:
        dataclasses.replace(model_folder.Manifest.read(folder), **changes).write(folder)


def _manifest(
    config: ConfigDict,
    reply: ConfigDict,
    data: RunData,
    model: TargModel,
    fixed: Path,
    favoured: bool,
) -> model_folder.Manifest:
    search, selects = None, favoured if reply.selector == "best" else reply.selector == "head"
    if model.generator:
        writer = Tokenizer(fixed / model_folder.GENERATOR)
        size, examples = model.generator.config.vocab_size, (*data.train.examples, *data.extra)
        tokens = vocabulary(writer, examples, reply.common_tokens, size)
        if config.init_from and (known := model_folder.Manifest.read(config.init_from).search):
            tokens.update(known.vocabulary or range(size))
        beams = reply.beams or (1 if config.train.phrase_weight else 4)
        words = tuple(sorted(tokens))
        search = Search(beams, reply.max_tokens, reply.length_penalty, vocabulary=words)
    thresholds = reply.detection_threshold, reply.seeking_threshold
    settings, turns = model.head.ensemble.settings, reply.search_turns
    return model_folder.Manifest(
        settings, search, *thresholds, head_selects=selects, search_turns=turns
    )
