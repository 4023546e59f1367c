"""CSV, TSV and Excel's "Unicode text" as rows."""

import collections
import contextlib
import csv
import io
import itertools
from collections.abc import Callable, Iterator

from targ_jax.reading.blocks import Unreadable
from targ_jax.reading.columns import Columns
from targ_jax.reading.tables import HEADER_ROWS, Row

IsHeader = Callable[[list[str]], bool]
_IS_FAQ: IsHeader = Columns().of_faq


def is_table(text: str, is_header: IsHeader = _IS_FAQ) -> bool:
    """Whether a text file is a table with tabs between its cells."""
    rows = [
        line.strip().split("\t") for line in text.split("\n", HEADER_ROWS)[:HEADER_ROWS] if line
    ]
    is_regular = len(rows) > 2 and len(set(map(len, rows))) == 1 and len(rows[0]) > 1
    return is_regular or any(is_header([cell.strip('"') for cell in row]) for row in rows[:5])


def parse_rows(text: str, is_header: IsHeader = _IS_FAQ) -> list[Row]:
    """Under the delimiter that shows a header or, failing that, the most regular rows."""
    delimiter = max(",;\t|", key=lambda delimiter: _fit(text, delimiter, is_header))
    if delimiter != "\t":
        return list(_rows(text, delimiter))
    # Spreadsheets quote a TSV's cells as in CSV. To other programs, a quote is one more letter.
    unquoted = list(_rows(text, delimiter, csv.QUOTE_NONE))
    try:
        rows = list(_rows(text, delimiter))
    except Unreadable:
        return unquoted
    swallowed = len(rows) < len(unquoted) and len({len(cells) for _, cells in unquoted}) == 1
    return unquoted if swallowed else rows


def _fit(text: str, delimiter: str, is_header: IsHeader) -> tuple[bool, int, int]:
    rows: list[list[str]] = []
    with contextlib.suppress(Unreadable):  # under the wrong delimiter, quotes may be nonsense
        for _, cells in itertools.islice(_rows(text, delimiter, strict=False), HEADER_ROWS):
            rows.append(cells)
    widths = collections.Counter(len(cells) for cells in rows if len(cells) > 1)
    count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
    return any(map(is_header, rows)), count, width


def _rows(
    text: str, delimiter: str, quoting: int = csv.QUOTE_MINIMAL, strict: bool = True
) -> Iterator[Row]:
    """Rows under the numbers that a spreadsheet shows: a quoted newline starts no new one."""
    reader = csv.reader(
        io.StringIO(text),
        delimiter=delimiter,
        skipinitialspace=True,
        strict=strict,
        quoting=quoting,  # type: ignore[arg-type]
    )
    number = 0
    try:
        for number, row in enumerate(reader, start=1):
            if any(cells := [cell.strip() for cell in row]) and not row[0].startswith("sep="):
                yield number, cells
    except csv.Error as error:
        raise Unreadable(f"row {number + 1}: {error}; check its quotes") from error
