"""Trains each variant of the method, and compares them as `compare` does.

A finished variant is not trained again. Any --config.FIELD=VALUE applies to all of them.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import targ_jax.main
from targ_jax import experiment
from targ_jax.cli.config_file import load_config
from targ_jax.config import VARIANTS


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--config", default="configs/doc2dial.py")
    parser.add_argument("--workdir", type=Path, default=Path("runs/ablation"))
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    arguments, overrides = parser.parse_known_args(argv)

    folders = [str(arguments.workdir / variant) for variant in arguments.variants]
    for variant, folder in zip(arguments.variants, folders, strict=True):
        experiment.run(load_config(f"{arguments.config}:{variant}", overrides), folder)
    targ_jax.main.main(["compare", *folders])


if __name__ == "__main__":
    main()
