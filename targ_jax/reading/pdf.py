"""The text layer of a PDF as blocks. Size and weight tell headings, and gaps tell paragraphs."""

import collections
import ctypes
import itertools
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from targ_jax.reading.blocks import Block, Unreadable

MAX_PAGES = 5_000
_MAX_HEADING_LENGTH = 150
_ITEM = re.compile(r"([-*\u2022\u2013\u25aa\u25cf\u25e6\uf0b7]|\d{1,2}[.)]) ")
_BROKEN = re.compile(r"(\b\w+|)\x02(\w*)")  # PDFium joins the two lines, and marks the hyphen so
_LOCK = threading.Lock()  # PDFium must never run on two threads at once


class _Line(NamedTuple):
    text: str
    size: float
    bold: bool
    height: float  # of its baseline above the page's foot


def parse_pdf(content: bytes, skip: Callable[[str], None]) -> list[Block]:
    """Tells `skip` of any pages that are only pictures."""
    import pypdfium2

    with _LOCK, pypdfium2.PdfDocument(content) as document:
        if len(document) > MAX_PAGES:
            raise Unreadable(f"is over the limit of {MAX_PAGES:,} pages")
        pages, scans = [], []
        for number, page in enumerate(document, start=1):
            pages.append(list(_lines(page.get_textpage())))
            pictures = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE])
            scans += [str(number)] if not pages[-1] and next(pictures, None) else []
            page.close()
    if not any(pages):
        raise Unreadable("has no text layer, as a scan has none; put it through OCR first")
    if scans:
        skip(f"page {', '.join(scans)}: scanned, with no text layer")
    return list(_blocks(_with_words_whole(_without_margins(pages))))


def _with_words_whole(lines: Sequence[_Line]) -> list[_Line]:
    """A hyphen at a line's end stays only if the document has the word with one elsewhere."""
    compounds = {word.lower() for line in lines for word in re.findall(r"\b\w+-\w+", line.text)}

    def mended(word: re.Match[str]) -> str:
        hyphenated = f"{word[1]}-{word[2]}"
        is_broken = word[1][-1:].isalpha() and word[2].isalpha() and word[2].islower()
        return (
            word[1] + word[2] if is_broken and hyphenated.lower() not in compounds else hyphenated
        )

    return [line._replace(text=_BROKEN.sub(mended, line.text)) for line in lines]


def _lines(page: Any) -> Iterator[_Line]:
    """In the order in which they were drawn, which is nearly always the order of reading."""
    from pypdfium2 import raw

    letters = (chr(raw.FPDFText_GetUnicode(page, n)) for n in range(page.count_chars()))
    matrix = raw.FS_MATRIX()
    for found in re.finditer(r"\S[^\r\n]*", "".join(letters)):
        ends, sizes = (found.start(), found.start() + len(found[0].rstrip()) - 1), []
        for place in reversed(ends):
            raw.FPDFText_GetMatrix(page, place, matrix)
            sizes.append(raw.FPDFText_GetFontSize(page, place) * abs(matrix.d))
        text = found[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        bold = all(_is_bold(page, place) for place in ends)
        yield _Line(" ".join(text.split()), round(min(sizes), 1), bold, matrix.f)


def _is_bold(page: Any, place: int) -> bool:
    from pypdfium2 import raw

    name = ctypes.create_string_buffer(256)
    raw.FPDFText_GetFontInfo(page, place, name, len(name), None)
    return b"bold" in name.value.lower()


def _without_margins(pages: Sequence[list[_Line]]) -> list[_Line]:
    """Drops a top or bottom line that stands, but for its numbers, on half of the pages."""

    def outermost(page: list[_Line]) -> dict[_Line, tuple[str, int]]:
        heights = [line.height for line in page]
        return {
            line: (re.sub(r"\d+", "0", line.text), round(line.height / 4))
            for line in page
            if line.height in (min(heights), max(heights))
        }

    edges = list(map(outermost, pages))
    uses = collections.Counter(form for page in edges for form in set(page.values()))
    return [
        line
        for page, edge in zip(pages, edges, strict=True)
        for line in page
        if len(page) == 1 or uses[edge.get(line, ("", 0))] < max(2, len(pages) / 2)
    ]


def _blocks(lines: Sequence[_Line]) -> Iterator[Block]:
    styles: collections.Counter[tuple[float, bool]] = collections.Counter()
    for line in lines:
        styles[line.size, line.bold] += len(line.text)
    body = max(styles, key=styles.__getitem__, default=(0, False))
    levels = sorted((s for s in styles if s[0] > 1.1 * body[0] or s[1] > body[1]), reverse=True)
    width = sorted(len(line.text) for line in lines)[len(lines) * 9 // 10] if lines else 0
    for style, group in itertools.groupby(lines, lambda line: (line.size, line.bold)):
        run = list(group)
        text = " ".join(line.text for line in run)
        if style in levels and len(text) <= _MAX_HEADING_LENGTH and not text.endswith("."):
            yield Block("heading", text, 1 + levels.index(style))
        else:
            yield from _prose(run, width)


def _prose(lines: Sequence[_Line], width: int) -> Iterator[Block]:
    """A line that fills the page's width runs on into the next. Any other keeps its break."""
    parts = [lines[0].text]
    for above, line in itertools.pairwise(lines):
        is_item, in_list = _ITEM.match(line.text), _ITEM.match(parts[0])
        is_apart = above.height - line.height > 1.7 * line.size
        if (is_item and not in_list) or (is_apart and not is_item and not line.text[0].islower()):
            yield Block("list" if in_list else "paragraph", "".join(parts))
            parts = [line.text]
        else:
            parts += [" " if len(above.text) > 0.75 * width and not is_item else "\n", line.text]
    yield Block("list" if _ITEM.match(parts[0]) else "paragraph", "".join(parts))
