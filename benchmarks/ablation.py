"""Trains variants of the method with several seeds, and sets each against the first.

A finished run is not trained again. Any --config.FIELD=VALUE applies to all of them.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from ml_collections import ConfigDict

from targ_jax import experiment
from targ_jax.cli.config_file import load_config
from targ_jax.data.files import read_json
from targ_jax.evaluation.comparison import TOTALS, Totals, resampled, with_interval
from targ_jax.report.tables import markdown

ABLATIONS = ["default", "dot", "bilinear", "outer", "no_attention", "no_pretraining"]
# From `paper` towards the default: each keeps those before it, and gives these fields their own.
DEPARTURES = {
    "sentence_encoder": ("encoder", "search_encoder"),
    "frozen_encoders": ("model.shared_encoder", "train.frozen"),
    "token_evidence": (
        *("model.token_evidence", "model.width", "model.text_rank"),
        "train.head_learning_rate",
    ),
    "span_context": ("model.span_context",),
}


def variant_config(file: str, variant: str, overrides: Sequence[str]) -> ConfigDict:
    if variant not in DEPARTURES:
        return load_config(f"{file}:{variant}", overrides)
    config, default = (load_config(name, overrides) for name in (f"{file}:paper", file))
    for fields in list(DEPARTURES.values())[: list(DEPARTURES).index(variant) + 1]:
        config.update_from_flattened_dict({field: default[field] for field in fields})
    return config


def rows(totals: dict[str, list[Totals]]) -> Iterator[list[str]]:
    """The intervals are of the mean over seeds, and come from draws of whole dialogues."""
    first = None
    for variant, seeds in totals.items():
        em, f1 = (
            np.array([resampled(seed.figures[name]) for seed in seeds])
            for name in ("span_em", "span_f1")
        )
        gain = "" if first is None else with_interval(em.mean(0) - first, "+")
        first = em.mean(0) if first is None else first
        each = ", ".join(f"{own:.3f}" for own in em[:, 0])
        yield [variant, each, with_interval(em.mean(0)), gain, with_interval(f1.mean(0))]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--config", default="configs/doc2dial.py")
    parser.add_argument("--workdir", type=Path, default=Path("runs/ablation"))
    parser.add_argument("--variants", nargs="+", default=ABLATIONS, help="or departures")
    parser.add_argument("--seeds", type=int, default=3, metavar="N")
    arguments, overrides = parser.parse_known_args(argv)

    totals: dict[str, list[Totals]] = {}
    for seed in range(arguments.seeds):
        for variant in arguments.variants:
            config = variant_config(
                arguments.config, variant, [*overrides, f"--config.seed={seed}"]
            )
            experiment.run(config, folder := arguments.workdir / f"{variant}_{seed}")
            scored = folder / "eval" / config.validation_split / TOTALS
            totals.setdefault(variant, []).append(read_json(scored, Totals))
    header = ["Variant", "EM of each seed", "Mean EM (95%)", "Less the first's", "Mean F1 (95%)"]
    print(markdown(header, list(rows(totals))))


if __name__ == "__main__":
    main()
