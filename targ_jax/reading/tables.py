"""A table's rows as FAQs or, if it has no questions and answers, as a passage each."""

import collections
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath

from targ_jax.data.types import Factoid
from targ_jax.reading.blocks import Unreadable, row_text

Row = tuple[int, list[str]]  # its number in a spreadsheet, and its cells

HEADER_ROWS = 50  # room for a title and notes above the header
# Each column's usual names, the likeliest first.
_NAMES = {
    "question": ("question", "q", "faq", "query", "title"),
    "answer": ("answer", "a", "response", "reply", "body", "content"),
    "topic": ("topic", "category", "categorie", "section"),
}
_STEP = re.compile(r"\n *(\d+[.)]|[-*\u2022]) ")


def faq_columns(cells: Sequence[str]) -> dict[str, int]:
    """The places of the question, answer and any topic, if these cells are an FAQ's header."""
    names = _column_names(cells)
    places = {
        column: names.index(found[0])
        for column, usual in _NAMES.items()
        if (found := [name for name in usual if name in names])
    }
    return places if {"question", "answer"} <= places.keys() else {}


def table_factoids(
    rows: Sequence[Row], file_name: str, skip: Callable[[str], None], sheet: str = ""
) -> Iterator[Factoid]:
    """Tells `skip` of each row that cannot be read for certain. `sheet` is one among several."""
    if not rows:
        return
    place = _header_place(rows)
    header, prefix = rows[place][1], f"{sheet}, " if sheet else ""
    body, columns = rows[place + 1 :], faq_columns(header)
    if not columns and len(header) == 2 and header[0].endswith("?"):  # an FAQ with no header
        header, body, columns = ["question", "answer"], rows[place:], {"question": 0, "answer": 1}
    elif not columns and len(header) == 1:
        header, body = [], rows
    names = _column_names(header)
    for column in columns.values():
        if names.count(names[column]) > 1:
            raise Unreadable(f"{prefix}row {rows[place][0]}: has two columns named {names[column]}")

    stem = PurePosixPath(file_name).stem
    title = " ".join(dict.fromkeys(cell for _, cells in rows[:place] for cell in cells if cell))
    headings = tuple(dict.fromkeys(filter(None, (title or stem, sheet))))
    for number, cells in body:
        source = f"{file_name}, {prefix}row {number}"
        if _column_names(cells) == names:
            continue
        question, answer, topic = (
            "".join(cells[columns[name] : columns[name] + 1]) if name in columns else ""
            for name in _NAMES
        )
        if header and _spills(cells, header, columns):
            skip(f"{prefix}row {number}: has more cells than the header; quote text with commas")
        elif not columns:
            text = row_text(header, cells)
            yield Factoid(text, " > ".join(headings), source, document=file_name, headings=headings)
        elif question and answer:
            name = " > ".join(dict.fromkeys(filter(None, (sheet, topic))))
            yield Factoid(
                answer, name or stem, source, question, name, verbatim=bool(_STEP.search(answer))
            )
        else:
            skip(f"{prefix}row {number}: has no {'answer' if question else 'question'}")


def _header_place(rows: Sequence[Row]) -> int:
    """The row that names an FAQ's columns, or else the first that is as wide as is usual."""
    for place, (_, cells) in enumerate(rows[:HEADER_ROWS]):
        if faq_columns(cells):
            return place
    widths = [len(set(filter(None, cells))) for _, cells in rows[:HEADER_ROWS]]
    usual = collections.Counter(width for width in widths if width > 1).most_common(1)
    least = max(2, usual[0][0] // 2 + 1) if usual else 0
    return next(place for place, width in enumerate(widths) if width >= least)


def _spills(cells: Sequence[str], header: Sequence[str], columns: dict[str, int]) -> bool:
    """Whether an unquoted delimiter may have pushed text out of its column."""
    named = max(place for place, name in enumerate(header) if name) + 1
    pushed = len(cells) > len(header) and any(cells[columns.get("answer", len(cells)) + 1 :])
    return pushed or any(cells[named:])


def _column_names(cells: Sequence[str]) -> list[str]:
    return [cell.casefold().rstrip(":").strip().removesuffix("s") for cell in cells]
