"""One file, by the reader that its suffix names, within that format's limits."""

import io
import zipfile
from collections.abc import Callable

from etils import epath

from targ_jax.data.files import read_bytes, read_text, tidy
from targ_jax.data.types import Metadata
from targ_jax.reading.blocks import Block, Page, Unreadable
from targ_jax.reading.delimited import IsHeader, is_table, parse_rows
from targ_jax.reading.html import parse_html
from targ_jax.reading.markdown import parse_markdown, parse_text
from targ_jax.reading.pdf import parse_pdf
from targ_jax.reading.tables import Row
from targ_jax.reading.word import parse_word
from targ_jax.reading.workbook import sheets

MAX_TEXT_MEGABYTES = 20
MAX_BINARY_MEGABYTES = 200
MAX_UNPACKED_MEGABYTES = {".xlsx": 50, ".docx": 15}  # of their XML
MAX_DOCUMENT_LINES = 200_000  # parsing Markdown takes kilobytes of memory a line

_TABLES, _PAGES, _BINARY = (".csv", ".tsv"), (".html", ".htm"), (".xlsx", ".docx", ".pdf")
SUFFIXES = (*_TABLES, ".md", ".markdown", ".mdx", ".txt", *_PAGES, *_BINARY)

Sheets = list[tuple[str, list[Row]]]  # each under its name
Skip = Callable[[str], None]  # is told of each part that is left out, and where it is


def read_file(path: epath.Path, skip: Skip, is_header: IsHeader, encoding: str) -> Page | Sheets:
    """A document or a table."""
    suffix = path.suffix.lower()
    try:
        if suffix in _BINARY:
            return _read_binary(read_bytes(path, MAX_BINARY_MEGABYTES), suffix, skip)
        text = tidy(read_text(path, MAX_TEXT_MEGABYTES, suffix in _PAGES, encoding))
        if suffix in _TABLES or (suffix == ".txt" and is_table(text, is_header)):
            return [("", parse_rows(text, is_header))]
        if suffix in _PAGES:
            return _tidied(*parse_html(text))
        if text.count("\n") > MAX_DOCUMENT_LINES:
            raise Unreadable(f"is over the limit of {MAX_DOCUMENT_LINES:,} lines")
        return parse_text(text) if suffix == ".txt" else parse_markdown(text)
    except RecursionError as error:
        raise Unreadable("is nested too deeply") from error


def _read_binary(content: bytes, suffix: str, skip: Skip) -> Page | Sheets:
    try:
        if suffix == ".pdf":
            return _tidied(parse_pdf(content, skip), {})
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
        size = sum(part.file_size for part in parts if "/media/" not in part.filename)
        if size > (limit := MAX_UNPACKED_MEGABYTES[suffix]) * 10**6:
            raise Unreadable(f"is over the limit of {limit} MB when unpacked")
        if suffix == ".docx":
            return _tidied(parse_word(content), {})
        found = sheets(content, skip)
    except Unreadable:
        raise
    except Exception as error:  # the libraries' errors share no narrower base
        reason = " ".join(str(error).split())
        raise Unreadable(f"is damaged, needs a password, or is no {suffix} ({reason})") from error
    return [
        (name if len(found) > 1 else "", [(n, list(map(tidy, cells))) for n, cells in rows])
        for name, rows in found
    ]


def _tidied(blocks: list[Block], metadata: Metadata) -> Page:
    return Page([block._replace(text=tidy(block.text)) for block in blocks], metadata)
