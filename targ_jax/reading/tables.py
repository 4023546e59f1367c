"""A table's rows as FAQs or, if it has no questions and answers, as a passage each."""

import collections
import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from targ_jax.data.types import Factoid
from targ_jax.reading.blocks import Unreadable, row_text
from targ_jax.reading.columns import Columns, plain_names

Row = tuple[int, list[str]]  # its number in a spreadsheet, and its cells

HEADER_ROWS = 50  # room for a title and notes above the header
_STEP = re.compile(r"\n *(\d+[.)]|[-*\u2022]) ")
_ROLES = ("question", "answer", "topic", "id", "url")


def table_factoids(
    rows: Sequence[Row],
    file_name: str,
    skip: Callable[[str], None],
    sheet: str = "",
    columns: Columns | None = None,
) -> list[Factoid]:
    """Tells `skip` of each row that cannot be read for certain. `sheet` is one among several."""
    return _merged(_each_row(rows, file_name, skip, sheet, columns or Columns())) if rows else []


def _each_row(
    rows: Sequence[Row], file_name: str, skip: Callable[[str], None], sheet: str, columns: Columns
) -> Iterator[Factoid]:
    top, prefix = _header_place(rows, columns), f"{sheet}, " if sheet else ""
    header, body = rows[top][1], rows[top + 1 :]
    if not columns.of_faq(header) and len(header) == 2 and header[0].endswith("?"):
        header, body = ["question", "answer"], rows[top:]  # an FAQ with no header
    elif len(header) == 1:
        header, body = [], rows
    columns.meet(header)
    names, places, is_faq = plain_names(header), columns.places(header), columns.of_faq(header)
    wordings = columns.wordings(header)
    for place in places.values() if is_faq else ():
        if names.count(names[place]) > 1 and place not in wordings:
            raise Unreadable(f"{prefix}row {rows[top][0]}: has two columns named {names[place]}")
    used = {*wordings, *places.values()} - {places.get("topic")} if is_faq else set()
    others = [(name, place) for place, name in enumerate(header) if name and place not in used]

    stem = PurePosixPath(file_name).stem
    title = " ".join(dict.fromkeys(cell for _, cells in rows[:top] for cell in cells if cell))
    headings = tuple(dict.fromkeys(filter(None, (title or stem, sheet))))
    for number, given in body:
        if header and plain_names(given[:1]) == names[:1] and plain_names(given) == names:
            continue
        if header and _spills(given, header, places["answer"] if is_faq else len(given)):
            skip(f"{prefix}row {number}: has more cells than the header; quote text with commas")
            continue
        cells = [*given, *[""] * len(header), ""]
        question, answer, topic, own_id, url = (cells[places.get(role, -1)] for role in _ROLES)
        source = f"{file_name}, {prefix}row {number}"
        rest: dict = {"id": own_id, "url": url}
        rest["metadata"] = {name: cells[place] for name, place in others if cells[place]}
        if not is_faq:
            text, topic = row_text(header, given), " > ".join(headings)
            yield Factoid(text, topic, source, document=file_name, headings=headings, **rest)
        elif question and answer:
            question, *more = _questions(question, [cells[place] for place in wordings])
            name = " > ".join(dict.fromkeys(filter(None, (sheet, topic))))
            rest |= {"verbatim": bool(_STEP.search(answer)), "wordings": tuple(more)}
            yield Factoid(answer, name or stem, source, question, name, **rest)
        else:
            skip(f"{prefix}row {number}: has no {'answer' if question else 'question'}")


def _questions(question: str, others: Sequence[str]) -> list[str]:
    """A cell holds several if each of its lines asks one."""
    lines = [line.strip() for line in question.split("\n") if line.strip()]
    found = lines if all(line.endswith("?") for line in lines) else [question]
    found += [part.strip() for cell in others for part in re.split(r"[\n|]", cell)]
    return list(dict.fromkeys(filter(None, found)))


def _merged(factoids: Iterable[Factoid]) -> list[Factoid]:
    """Rows with one id, that differ only in their question, are wordings of one FAQ."""
    groups: dict[object, list[Factoid]] = collections.defaultdict(list)
    for one in factoids:
        key = one.id, one.text, one.topic, one.url, *one.metadata.items()
        groups[key if one.id and one.question else one.source].append(one)
    merged = []
    for first, *rest in groups.values():
        if rest:
            asked = dict.fromkeys(text for one in (first, *rest) for text in one.questions)
            first = dataclasses.replace(first, wordings=tuple(asked)[1:])
        merged.append(first)
    return merged


def _header_place(rows: Sequence[Row], columns: Columns) -> int:
    """The row that names an FAQ's columns, or else the first that is as wide as is usual."""
    for place, (_, cells) in enumerate(rows[:HEADER_ROWS]):
        if columns.of_faq(cells):
            return place
    widths = [len(set(filter(None, cells))) for _, cells in rows[:HEADER_ROWS]]
    usual = collections.Counter(width for width in widths if width > 1).most_common(1)
    least = max(2, usual[0][0] // 2 + 1) if usual else 0
    return next(place for place, width in enumerate(widths) if width >= least)


def _spills(cells: Sequence[str], header: Sequence[str], answer: int) -> bool:
    """Whether an unquoted delimiter may have pushed text out of its column."""
    named = max(place for place, name in enumerate(header) if name) + 1
    return (len(cells) > len(header) and any(cells[answer + 1 :])) or any(cells[named:])
