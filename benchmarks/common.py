"""What several benchmarks need."""

import argparse
import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

from targ_jax import Targ
from targ_jax.data import benchmarks
from targ_jax.data.types import Split


def model_and_split(
    parser: argparse.ArgumentParser, argv: Sequence[str] | None, **options: Any
) -> tuple[Targ, Split, argparse.Namespace]:
    """Those that the command line names. The model answers from the split's knowledge."""
    parser.add_argument("--model", required=True)
    parser.add_argument("--data_dir", required=True)
    parser.add_argument("--split", default="val")
    arguments = parser.parse_args(argv)
    dataset = benchmarks.detect(arguments.data_dir)
    split = benchmarks.load_split(dataset, arguments.data_dir, arguments.split)
    return Targ.load(arguments.model, split.knowledge, **options), split, arguments


@contextlib.contextmanager
def own_cache() -> Iterator[Path]:
    """An empty folder that stands in for the user's cache."""
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, TARG_CACHE=folder):
        yield Path(folder)
