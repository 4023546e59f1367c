"""Packs short sequences side by side into rows, so that little arithmetic goes to padding."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

T = TypeVar("T")
Tokens = tuple[int, ...]


class Packed(NamedTuple):
    """Rows of sequences. Segment n + 1 is sequence n, and segment 0 is padding."""

    ids: Any  # int[rows, S]
    positions: Any  # int[rows, S]
    segments: Any  # int[rows, S]


def assign_rows(lengths: Sequence[int], width: int) -> list[list[int]]:
    """The sequences of each row: longest first, each into the fullest row that has room."""
    rows: list[list[int]] = []
    rows_by_room: list[list[list[int]]] = [[] for _ in range(width + 1)]
    for number in sorted(range(len(lengths)), key=lambda number: -lengths[number]):
        length = lengths[number]
        room = next((room for room in range(length, width) if rows_by_room[room]), width)
        if room == width:
            rows.append([])
        row = rows[-1] if room == width else rows_by_room[room].pop()
        row.append(number)
        rows_by_room[room - length].append(row)
    return rows


def pack(
    sequences: Sequence[Tokens], rows: Iterable[Sequence[int]], shape: tuple[int, int]
) -> Packed:
    """Writes the sequences that each row names into arrays of the given shape."""
    ids, positions, segments = np.zeros((3, *shape), np.int32)
    for row, numbers in enumerate(rows):
        start = 0
        for number in numbers:
            tokens = sequences[number]
            place = (row, slice(start, start + len(tokens)))
            ids[place] = tokens
            positions[place] = np.arange(len(tokens))
            segments[place] = number + 1
            start += len(tokens)
    return Packed(ids, positions, segments)


def bucket(size: int, smallest: int) -> int:
    """The first of `smallest` and its doublings that holds `size`. Each costs one compilation."""
    return smallest << (max(size - 1, 0) // smallest).bit_length()


def buckets(largest: int, smallest: int) -> list[int]:
    """Every `bucket` of the sizes up to `largest`."""
    return [smallest << n for n in range((bucket(largest, smallest) // smallest).bit_length())]


def stack(arrays: Iterable[Any], shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Stacks arrays of uneven shapes, padding each with zeros."""
    result: np.ndarray = np.zeros(shape, dtype)
    for row, array in zip(result, arrays, strict=False):
        row[tuple(map(slice, np.shape(array)))] = array
    return result


def batches(items: Sequence[T], size: Callable[[int], int]) -> Iterator[tuple[Sequence[T], int]]:
    """Consecutive runs, each with the size to pad it to, which follows from how many are left."""
    start = 0
    while start < len(items):
        step = size(len(items) - start)
        yield items[start : start + step], step
        start += step


def groups(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    """Consecutive runs of `size` items. The last may be shorter."""
    return (items[start : start + size] for start in range(0, len(items), size))
