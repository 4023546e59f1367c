"""Where downloads and other things that can be made again are kept."""

import contextlib
import functools
import hashlib
import itertools
import os
import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from targ_jax import atomic

_WORTH_CACHING_ROWS = 1024


def cache_dir() -> Path:
    """`$TARG_CACHE`, else `targ_jax` in `$XDG_CACHE_HOME` or `~/.cache`. It may not exist yet."""
    shared = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return Path(os.environ.get("TARG_CACHE") or shared / "targ_jax").expanduser().absolute()


@functools.cache
def code_digest(*packages: str) -> str:
    """Of the source of these subpackages, so that an entry is outdated when they change."""
    files = sorted(
        file for name in packages for file in Path(__file__).with_name(name).glob("*.py")
    )
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def cached_arrays(
    name: str, count: int, make: Callable[[], Sequence[np.ndarray]]
) -> list[np.ndarray]:
    """The `count` arrays that `make` gives. An entry that cannot be used is made anew."""
    folder = cache_dir() / "encodings"
    with contextlib.suppress(OSError, ValueError, EOFError):
        sums = (folder / f"{name}.crc").read_text().split()
        arrays = [np.load(folder / f"{name}.{n}.npy", mmap_mode="r") for n in range(count)]
        if sums == list(map(_checksum, arrays)):
            return list(map(np.asarray, arrays))
    arrays = list(make())
    with contextlib.suppress(OSError):
        for number, array in enumerate(arrays):
            with (
                atomic.replacing(folder / f"{name}.{number}.npy") as draft,
                draft.open("wb") as file,
            ):
                np.save(file, array)
        atomic.write_text(folder / f"{name}.crc", " ".join(map(_checksum, arrays)))
    return arrays


def cached_rows(
    key: object, texts: Sequence[str], make: Callable[[Sequence[str]], Iterable[Any]]
) -> list[np.ndarray]:
    """The row of integers that `make` gives for each text. `key` is all else that it depends on."""

    def joined() -> tuple[np.ndarray, np.ndarray]:
        rows = [np.asarray(row, np.int64) for row in make(texts)]
        return np.concatenate([np.zeros(0, np.int64), *rows]), np.cumsum([0, *map(len, rows)])

    if len(texts) < _WORTH_CACHING_ROWS:
        numbers, starts = joined()
    else:
        name = hashlib.sha256(ascii((key, texts)).encode()).hexdigest()
        numbers, starts = cached_arrays(name, 2, joined)
    return [numbers[start:stop] for start, stop in itertools.pairwise(starts.tolist())]


def _checksum(array: np.ndarray) -> str:
    form = zlib.crc32(repr((array.shape, array.dtype)).encode())
    return f"{zlib.crc32(array.ravel().data, form):08x}"
