"""Runs side by side, with intervals from the same draws of whole dialogues."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
from etils import epath

from targ_jax.config import flatten
from targ_jax.data.files import PathLike, read_json
from targ_jax.data.types import Reply, Split, by_dialogue
from targ_jax.errors import TargError
from targ_jax.evaluation.headline import selection_figures

TOTALS = "dialogues.json"
_DRAWS = 2000

Rows = list[list[str]]


class Totals(msgspec.Struct):
    """For each figure, its sum over each dialogue's turns and their count.

    Runs with the same `digest` were scored on the same turns.
    """

    digest: str
    figures: dict[str, list[tuple[float, int]]]

    @classmethod
    def of(cls, split: Split, replies: Sequence[Reply]) -> "Totals":
        answers, dialogues = iter(replies), by_dialogue(split.examples)
        figures: dict[str, np.ndarray] = {}
        for number, examples in enumerate(dialogues):
            for example, reply in zip(examples, answers, strict=False):
                if (label := example.label) and example.dialogue.turns[-1].speaker == "user":
                    own = {"detected": float(reply.grounded == label.seeks_knowledge)}
                    if label.span:
                        own |= selection_figures(split.knowledge, label.span, reply)
                    for name, value in own.items():
                        figures.setdefault(name, np.zeros((len(dialogues), 2)))[number] += value, 1
        asked = ascii([(example.id, example.dialogue.turns) for example in split.examples])
        listed = {name: [(total, int(n)) for total, n in x.tolist()] for name, x in figures.items()}
        return cls(hashlib.sha256(asked.encode()).hexdigest(), listed)


def resampled(totals: Sequence[tuple[float, int]]) -> np.ndarray:
    """The mean over all turns, then over each draw. Equally many dialogues get the same draws."""
    rng, table = np.random.default_rng(0), np.array(totals)
    draws = (table[rng.integers(len(table), size=len(table))] for _ in range(_DRAWS))
    sums = np.array([table.sum(axis=0), *(draw.sum(axis=0) for draw in draws)])
    return sums[:, 0] / sums[:, 1].clip(min=1)


def with_interval(values: np.ndarray, sign: str = "") -> str:
    low, high = np.percentile(values[1:], [2.5, 97.5])
    return f"{values[0]:{sign}.3f} ({low:{sign}.3f} to {high:{sign}.3f})"


def compare(runs: Sequence[PathLike]) -> Iterator[tuple[list[str], Rows]]:
    """Tables with a column for each run: the settings that differ, then each split's figures."""
    folders, names = [epath.Path(run).expanduser() for run in runs], list(map(str, runs))
    for folder in folders:
        if not any(folder.glob("eval/*/scores.json")):
            raise TargError(f"{folder}: is not a run that has been evaluated")
    configs = [_read(folder / "config.json").get("config", {}) for folder in folders]
    if differing := [row for row in _side_by_side(configs) if len(set(row[1:])) > 1]:
        yield ["Setting", *names], differing
    for split in sorted({p.parent.name for f in folders for p in f.glob("eval/*/scores.json")}):
        places = [folder / "eval" / split for folder in folders]
        scores: list[dict[str, Any]] = [
            _read(place / "scores.json") | {"about": {}} for place in places
        ]
        yield [split, *names], [*_side_by_side(scores, ".4g"), *_intervals(places)]


def _read(path: epath.Path) -> dict[str, Any]:
    return read_json(path, dict[str, Any]) if path.exists() else {}


def _side_by_side(records: Sequence[dict[str, Any]], form: str = "") -> Rows:
    def cell(value: Any) -> str:
        return format(value, form) if isinstance(value, float) else json.dumps(value)

    flat = list(map(flatten, records))
    names = dict.fromkeys(name for record in flat for name in record)
    return [[name, *(cell(one[name]) if name in one else "" for one in flat)] for name in names]


def _intervals(places: Sequence[epath.Path]) -> Iterator[list[str]]:
    missing = Totals("", {})
    each = [read_json(p / TOTALS, Totals) if (p / TOTALS).exists() else missing for p in places]
    for name in dict.fromkeys(name for totals in each for name in totals.figures):
        draws = [resampled(t.figures[name]) if name in t.figures else None for t in each]
        yield [f"{name} (95%)", *("" if own is None else with_interval(own) for own in draws)]
        gains = [
            with_interval(own - draws[0], "+")
            if own is not None and draws[0] is not None and totals.digest == each[0].digest
            else "not paired"
            for own, totals in zip(draws[1:], each[1:], strict=True)
        ]
        yield from [["  less the first's", "", *gains]] if gains else ()
