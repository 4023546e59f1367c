"""Trains each variant of the method, and prints a table with bootstrap intervals.

A finished variant is not trained again. Any --config.FIELD=VALUE applies to all of them.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.tables import markdown
from targ_jax import Targ, experiment
from targ_jax.cli.config_file import load_config
from targ_jax.config import VARIANTS
from targ_jax.data import benchmarks
from targ_jax.data.types import Reply, Split, by_dialogue, span_text
from targ_jax.evaluation.metrics import span_overlap

_RESAMPLES = 2000


def totals_of(split: Split, replies: Sequence[Reply]) -> np.ndarray:
    """float[dialogues, 3]: the sums of EM and F1 over each one's scored turns, and their count."""
    answers = iter(replies)
    totals = []
    for examples in by_dialogue(split.examples):
        scores = [
            (*span_overlap(reply.evidence[0].text, span_text(split.knowledge, span)), 1)
            for example, reply in zip(examples, answers, strict=False)
            if example.label
            and (span := example.label.span)
            and example.dialogue.turns[-1].speaker == "user"
        ]
        totals.append(np.sum([(0, 0, 0), *scores], axis=0))
    return np.array(totals)


def resampled(totals: np.ndarray) -> np.ndarray:
    """float[1 + resamples, 2]: EM and F1 on all dialogues, then on draws of whole dialogues.

    Every variant gets the same draws, so that their differences are paired.
    """
    draws = np.random.default_rng(0).integers(len(totals), size=(_RESAMPLES, len(totals)))
    sums = np.concatenate([totals[None], totals[draws]]).sum(axis=1)
    return 100 * sums[:, :2] / sums[:, 2:]


def with_interval(values: np.ndarray, sign: str = "") -> str:
    low, high = np.percentile(values[1:], [2.5, 97.5])
    return f"{values[0]:{sign}.1f} ({low:{sign}.1f} to {high:{sign}.1f})"


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--config", default="configs/doc2dial.py")
    parser.add_argument("--workdir", type=Path, default=Path("runs/ablation"))
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    arguments, overrides = parser.parse_known_args(argv)

    figures = {}
    for variant in arguments.variants:
        config = load_config(f"{arguments.config}:{variant}", overrides)
        config.eval_splits, folder = (), arguments.workdir / variant
        experiment.run(config, folder)
        split = benchmarks.load_split(config.dataset, config.data_dir, config.validation_split)
        bot = Targ.load(folder / "model", split.knowledge, generate=False)
        replies = bot.respond_all([example.dialogue for example in split.examples])
        figures[variant] = resampled(totals_of(split, replies))

    first = arguments.variants[0]
    rows = [
        [variant, *map(with_interval, own.T), with_interval((own - figures[first])[:, 0], "+")]
        for variant, own in figures.items()
    ]
    print(markdown(["Variant", "EM (95% interval)", "F1", f"EM less {first}'s"], rows))


if __name__ == "__main__":
    main()
