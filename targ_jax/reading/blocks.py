"""The structure that a document's reader gives, and that passages are cut from."""

import itertools
from collections.abc import Sequence
from typing import Literal, NamedTuple

from targ_jax.data.types import Metadata


class Block(NamedTuple):
    """A part of a document, as plain text.

    Attributes:
        kind: A "list" holds all its items, and a "row" of a table its column names.
        text: With the line breaks that a reader sees. An empty heading only ends a section.
        level: Of a heading, from 1. A title that is kept apart from the text has 0.
    """

    kind: Literal["heading", "paragraph", "list", "code", "row"]
    text: str
    level: int = 0


class Page(NamedTuple):
    """A document, and what it says of itself."""

    blocks: list[Block]
    metadata: Metadata


class Unreadable(Exception):
    """Why a file cannot be read. Whoever catches it adds the file's name."""


def row_text(names: Sequence[str], cells: Sequence[str]) -> str:
    """A table's row as "Zone: A; Price: 4" or, if its columns have no names, as "A: 4"."""
    pairs = itertools.zip_longest(names, cells, fillvalue="")
    parts = [f"{name}: {cell}" if name else cell for name, cell in pairs if cell]
    return ("; " if names or len(parts) > 2 else ": ").join(parts)
