"""Excel's `.xlsx`: each sheet's rows, with cells as a reader sees them."""

import datetime
import decimal
import io
import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import lxml.etree

from targ_jax.reading.tables import Row

_MAX_COLUMNS = 100  # that a merged cell is repeated across
_DIGITS = re.compile(r"([#0,]*[#0])(?:\.([0#]+))?")
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|\[\$([^]-]*)[^]]*\]|[_*].|\[[^]]*\]')


def sheets(content: bytes, skip: Callable[[str], None]) -> list[tuple[str, list[Row]]]:
    """Each visible sheet that holds anything, with its name."""
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # of features that it would lose on saving
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        found = []
        for sheet in book.worksheets:
            if sheet.sheet_state != "visible":
                skip(f"sheet {sheet.title}: is hidden")
            elif rows := list(_rows(sheet)):
                found.append((sheet.title, rows))
    return found


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # which some programs write wrongly
    waiting, merged = sorted(_merged(sheet), reverse=True), []
    for number, row in enumerate(sheet.iter_rows(), start=1):
        cells = [_shown(cell) for cell in row]
        while waiting and waiting[-1][0] <= number:
            _, bottom, left, right = waiting.pop()
            merged.append((bottom, left, right, "".join(cells[left - 1 : left])))
        merged = [area for area in merged if area[0] >= number]
        if filled := sum(map(bool, cells)):
            for _, left, right, text in merged:
                right = left if filled == 1 and text in cells else right  # a banner stays one cell
                cells += [""] * (right - len(cells))
                cells[left - 1 : right] = [text] * (right - left + 1)
            while not cells[-1]:
                cells.pop()
            yield number, cells


def _merged(sheet: Any) -> Iterator[tuple[int, int, int, int]]:
    """The top, bottom, left and right of merged areas, which openpyxl omits when it streams."""
    from openpyxl.utils import range_boundaries

    with sheet._get_source() as source:
        for _, element in lxml.etree.iterparse(source, tag=("{*}row", "{*}mergeCell")):
            if area := element.get("ref"):
                left, top, right, bottom = range_boundaries(area)
                yield top, bottom, left, min(right, left + _MAX_COLUMNS)
            element.clear()


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None or cell.data_type == "e" or cell.font.strike:
        return ""
    if isinstance(value, datetime.datetime | datetime.time):
        return str(value).removesuffix(" 00:00:00").removesuffix(":00")
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _formatted(value, cell.number_format.partition(";")[0])
    return str(value).strip()


def _formatted(value: float, pattern: str) -> str:
    """With its currency, percent sign, decimals and leading zeros."""
    bare = _LITERAL.sub(lambda literal: "\0" * len(literal[0]), pattern)
    if not (digits := _DIGITS.search(bare)) or re.search(r"[E/#0]", bare[digits.end() :]):
        return f"{value:.15g}"
    number = decimal.Decimal(f"{value:.15g}") * (100 if "%" in bare else 1)
    places, grouping = len(digits[2] or ""), "," * ("," in digits[1])
    width = digits[1].count("0") + places + (places > 0)
    with decimal.localcontext(rounding=decimal.ROUND_HALF_UP):
        text = f"{number:0{max(width, 1)}{grouping}.{places}f}"
    before, after = (
        _LITERAL.sub(lambda literal: "".join(literal.groups("")), part)
        for part in (pattern[: digits.start()], pattern[digits.end() :])
    )
    return f"{before}{text}{after}".strip()
