"""A run's folder: who may use it, what it was started with, and its log of metrics."""

import contextlib
import hashlib
import json
import time
from collections.abc import Iterator, Mapping
from typing import Any

import filelock
from etils import epath
from ml_collections import ConfigDict

from targ_jax import atomic, migration
from targ_jax.config import encoder_names, flatten
from targ_jax.data.benchmarks import SAMPLE_DIR
from targ_jax.data.files import children
from targ_jax.data.types import Split
from targ_jax.devices import is_leader
from targ_jax.errors import TargError
from targ_jax.model_folder import is_remote

# These change nothing that is learnt. Data is compared by its contents, wherever it now lies.
_FREE_FIELDS = (
    *("name", "data_dir", "knowledge", "dialogues", "questions", "strict", "columns", "encoding"),
    *("extra", "verifier", "eval_splits", "reply.", "runtime."),
)
_RECORD = "config.json"
_METRICS = "metrics.jsonl"
_SECONDS_BETWEEN_WRITES = 5


@contextlib.contextmanager
def occupy(workdir: epath.Path) -> Iterator[None]:
    """Keeps other runs out. The system frees the lock when its holder dies, even by `kill -9`."""
    _refuse_foreign(workdir)
    with contextlib.ExitStack() as held:
        if is_leader() and not is_remote(workdir):
            workdir.mkdir(parents=True, exist_ok=True)
            try:
                held.enter_context(filelock.FileLock(workdir / ".lock", blocking=False))
            except filelock.Timeout:
                raise TargError(
                    f"{workdir}: in use by another run; choose another --workdir"
                ) from None
        yield


def agree(
    workdir: epath.Path, config: ConfigDict, data: Mapping[str, Split], packs: int
) -> dict[str, Any]:
    """Records a new run's settings, or checks a resumed run's against the record, and gives that.

    Its `packs_per_step` is `packs` for a new run, and stays so that a resumed one learns the same
    on any number of devices. Its `exported` is the `reply` settings that `model/` was written with.
    If it `finds_labels`, replies that have none are aligned with the knowledge. The fields that it
    `keeps` are set in `config` as the record has them.
    """
    digests = {name: _digest(split) for name, split in data.items()}
    record = {
        "format_version": migration.FORMAT_VERSION,
        "config": _settings(config),
        "data": digests,
    }
    record |= {"packs_per_step": packs, "finds_labels": True, "keeps": {}, "exported": None}
    if any(step.name.isdigit() for step in (workdir / "checkpoints").glob("*")):
        is_sample = config.data_dir == str(SAMPLE_DIR)
        has_passages = any(factoid.headings for factoid in data["train"].knowledge)
        stored = json.loads((workdir / _RECORD).read_text())
        before = migration.run_record(stored, is_sample or has_passages)
        for field, value in before["keeps"].items():
            config.update_from_flattened_dict({field: type(config[field])(value)})
        record["config"] = _settings(config)
        _refuse_changes(workdir, before, record)
        record |= {
            name: before[name] for name in ("packs_per_step", "finds_labels", "keeps", "exported")
        }
    write_record(workdir, record)
    return record


def write_record(workdir: epath.Path, record: dict[str, Any]) -> None:
    if is_leader():
        atomic.write_json(workdir / _RECORD, record)


def read_metrics(workdir: epath.Path) -> list[dict[str, Any]]:
    path = workdir / _METRICS
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


class MetricsLog:
    """`metrics.jsonl`, rewritten whole because a file in a bucket cannot be appended to."""

    def __init__(self, workdir: epath.Path, resumed_step: int, tensorboard: bool) -> None:
        self._path = workdir / _METRICS
        # Steps after the checkpoint are about to be taken again.
        self.records = [one for one in read_metrics(workdir) if one["step"] <= resumed_step]
        self._written = 0.0
        self._board = None
        if tensorboard and is_leader():
            from tensorboardX import SummaryWriter

            self._board = SummaryWriter(str(workdir / "tensorboard"), purge_step=resumed_step + 1)

    def add(self, record: dict[str, Any]) -> None:
        self.records.append(record)
        if self._board:
            for name in record.keys() - {"step", "split"}:
                self._board.add_scalar(f"{record['split']}/{name}", record[name], record["step"])
        if time.monotonic() - self._written > _SECONDS_BETWEEN_WRITES:
            self.flush()

    def flush(self) -> None:
        if is_leader():
            atomic.write_text(self._path, "".join(json.dumps(one) + "\n" for one in self.records))
        self._written = time.monotonic()

    def close(self) -> None:
        if self._board:
            self._board.close()


def _settings(config: ConfigDict) -> dict[str, Any]:
    settings = json.loads(config.to_json())
    settings["encoder"], settings["search_encoder"] = encoder_names(config)
    return settings


def _refuse_foreign(workdir: epath.Path) -> None:
    """A run would overwrite files of the user's that have its names."""
    if workdir.exists() and any(not path.name.startswith(".") for path in children(workdir)):
        record = workdir / _RECORD
        if not (record.exists() and b'"packs_per_step"' in record.read_bytes()):
            raise TargError(f"{workdir}: is not empty, and not a run; choose another --workdir")


def _refuse_changes(workdir: epath.Path, before: dict[str, Any], now: dict[str, Any]) -> None:
    advice = "to start afresh, choose another --workdir"
    old, new = flatten(before["config"]), flatten(now["config"])
    for field in sorted(old.keys() & new.keys()):
        if old[field] != new[field] and not field.startswith(_FREE_FIELDS):
            raise TargError(
                f"{workdir}: started with config.{field}={old[field]!r}, "
                f"not {new[field]!r}; {advice}"
            )
    for name, digest in now["data"].items():
        if before["data"].get(name, digest) != digest:
            fields = "knowledge or config.dialogues" if new["dataset"] == "custom" else "data_dir"
            fields = name if name == "extra" else fields
            raise TargError(
                f"{workdir}: started with other {name} data in config.{fields}; {advice}"
            )


def _digest(split: Split) -> str:
    digest = hashlib.sha256()
    for f in split.knowledge:
        digest.update(ascii((f.text, f.topic, f.question, f.name, f.document, f.heading)).encode())
    for example in split.examples:
        turns, label = [tuple(turn) for turn in example.dialogue.turns], example.label
        assert label
        spans = [span and tuple(span) for span in (label.span, *label.history)]
        content = (turns, example.dialogue.document, label.seeks_knowledge, label.reply, spans)
        digest.update((ascii(content) + label.passage).encode())
    return digest.hexdigest()
