"""Questions or logs as records, from JSON Lines or from any table that knowledge may be."""

from collections.abc import Callable, Iterator
from typing import Any

from etils import epath

from targ_jax.data.files import PathLike, read_json_lines
from targ_jax.errors import TargError
from targ_jax.reading.blocks import Page, Unreadable
from targ_jax.reading.columns import plain_names
from targ_jax.reading.formats import read_file

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")


def read_records(
    path: PathLike, is_header: Callable[[list[str]], bool], wanted: str, encoding: str = "UTF-8"
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each one's place, as in "row 3", and its fields under their `plain_names`.

    `is_header` is asked of such names, and `wanted` says in words what it looks for.
    """
    file = epath.Path(path).expanduser()
    if file.suffix.lower() not in TABLE_SUFFIXES:
        for line, fields in read_json_lines(file, dict[str, Any]):
            yield f"line {line}", dict(zip(plain_names(list(fields)), fields.values(), strict=True))
        return
    try:
        sheets = read_file(file, lambda _: None, lambda row: is_header(plain_names(row)), encoding)
    except Unreadable as error:
        raise TargError(f"{path}: {error}") from error
    assert not isinstance(sheets, Page)
    for sheet, rows in sheets:
        top = next((n for n, (_, row) in enumerate(rows) if is_header(plain_names(row))), None)
        prefix = f"{sheet}, " if sheet else ""
        if top is None:
            raise TargError(f"{path}: {prefix}has no header with {wanted}")
        names = plain_names(rows[top][1])
        for number, cells in rows[top + 1 :]:
            if any(cells[len(names) :]):
                fault = "has more cells than the header; quote text with commas"
                raise TargError(f"{path}, {prefix}row {number}: {fault}")
            cells = [*cells, *[""] * len(names)]
            yield f"{prefix}row {number}", dict(zip(names, cells, strict=False))
