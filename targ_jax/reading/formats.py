"""One file, by the reader that its suffix names, within that format's limits."""

import io
import zipfile
from collections.abc import Callable

from etils import epath

from targ_jax.data.files import read_bytes, read_text, tidy
from targ_jax.data.types import Factoid
from targ_jax.reading.blocks import Block, Unreadable
from targ_jax.reading.delimited import is_table, parse_rows
from targ_jax.reading.html import parse_html
from targ_jax.reading.markdown import parse_markdown, parse_text
from targ_jax.reading.pdf import parse_pdf
from targ_jax.reading.tables import table_factoids
from targ_jax.reading.word import parse_word
from targ_jax.reading.workbook import sheets

MAX_TEXT_MEGABYTES = 20
MAX_BINARY_MEGABYTES = 200
MAX_UNPACKED_MEGABYTES = {".xlsx": 50, ".docx": 15}  # of their XML
MAX_DOCUMENT_LINES = 200_000  # parsing Markdown takes kilobytes of memory a line

_TABLES, _PAGES, _BINARY = (".csv", ".tsv"), (".html", ".htm"), (".xlsx", ".docx", ".pdf")
SUFFIXES = (*_TABLES, ".md", ".markdown", ".mdx", ".txt", *_PAGES, *_BINARY)

Contents = tuple[list[Factoid], list[Block]]  # a table's, or a document's


def read_file(path: epath.Path, name: str, skip: Callable[[str], None]) -> Contents:
    """Sources cite `name`. Tells `skip` of each part that is left out, and where it is."""
    suffix = path.suffix.lower()
    try:
        if suffix in _BINARY:
            return _read_binary(read_bytes(path, MAX_BINARY_MEGABYTES), suffix, name, skip)
        text = tidy(read_text(path, MAX_TEXT_MEGABYTES, is_html=suffix in _PAGES))
        if suffix in _TABLES or (suffix == ".txt" and is_table(text)):
            return list(table_factoids(parse_rows(text), name, skip)), []
        if suffix in _PAGES:
            return [], _tidied(parse_html(text))
        if text.count("\n") > MAX_DOCUMENT_LINES:
            raise Unreadable(f"is over the limit of {MAX_DOCUMENT_LINES:,} lines")
        return [], parse_text(text) if suffix == ".txt" else parse_markdown(text)
    except RecursionError as error:
        raise Unreadable("is nested too deeply") from error


def _read_binary(content: bytes, suffix: str, name: str, skip: Callable[[str], None]) -> Contents:
    try:
        if suffix == ".pdf":
            return [], _tidied(parse_pdf(content, skip))
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
        size = sum(part.file_size for part in parts if "/media/" not in part.filename)
        if size > (limit := MAX_UNPACKED_MEGABYTES[suffix]) * 10**6:
            raise Unreadable(f"is over the limit of {limit} MB when unpacked")
        if suffix == ".docx":
            return [], _tidied(parse_word(content))
        found = sheets(content, skip)
    except Unreadable:
        raise
    except Exception as error:  # the libraries' errors share no narrower base
        reason = " ".join(str(error).split())
        raise Unreadable(f"is damaged, needs a password, or is no {suffix} ({reason})") from error
    factoids: list[Factoid] = []
    for sheet, rows in found:
        rows = [(number, list(map(tidy, cells))) for number, cells in rows]
        factoids += table_factoids(rows, name, skip, sheet if len(found) > 1 else "")
    return factoids, []


def _tidied(blocks: list[Block]) -> list[Block]:
    return [block._replace(text=tidy(block.text)) for block in blocks]
