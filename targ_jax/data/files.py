"""Reading and writing text and typed JSON, with errors that name the file and place."""

import os
import unicodedata
from collections.abc import Iterator
from typing import TypeVar

import msgspec
from etils import epath
from w3lib.encoding import html_body_declared_encoding, read_bom

from targ_jax.errors import TargError

PathLike = str | os.PathLike[str]
T = TypeVar("T")


def read_bytes(path: PathLike, max_megabytes: int) -> bytes:
    try:
        file = epath.Path(path)
        if file.stat().length > max_megabytes * 10**6:
            raise TargError(f"{path}: is over the limit of {max_megabytes} MB for its format")
        return file.read_bytes()
    except OSError as error:
        raise TargError(f"{path}: {error.strerror or error}") from error


def read_text(
    path: PathLike, max_megabytes: int = 500, is_html: bool = False, encoding: str = "UTF-8"
) -> str:
    """A file's text, with Unix line ends. It is in `encoding` unless it says otherwise itself."""
    content = read_bytes(path, max_megabytes)
    declared = read_bom(content)[0] or (is_html and html_body_declared_encoding(content))
    try:
        text = content.decode(declared or encoding).removeprefix("\ufeff")
        fault = text.count("\n", 0, text.index("\0")) + 1 if "\0" in text else 0
    except UnicodeDecodeError as error:
        fault = content.count(b"\n", 0, error.start) + 1
    except LookupError:
        raise TargError(f"{path}: {encoding!r} is not the name of a text encoding") from None
    if fault:
        raise TargError(f"{path}, line {fault}: not {encoding}, or has a NUL; save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def tidy(text: str) -> str:
    """A user's text with one spelling for each accented letter, and no no-break spaces."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def parse_json(text: str, shape: type[T], place: PathLike) -> T:
    """JSON checked against a type. Fields that the type does not name are skipped unread."""
    try:
        return msgspec.json.decode(text, type=shape)
    except msgspec.ValidationError as error:
        raise TargError(f"{place}: {error}") from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise TargError(f"{place}: not valid JSON ({len(text):,} characters): {error}") from error


def read_json(path: PathLike, shape: type[T]) -> T:
    """A JSON file checked against a type."""
    return parse_json(read_text(path), shape, path)


def read_json_lines(path: PathLike, shape: type[T]) -> Iterator[tuple[int, T]]:
    """The number and checked content of each line of a JSON Lines file that is not blank."""
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            yield number, parse_json(line, shape, f"{path}, line {number}")


def children(folder: epath.Path) -> list[epath.Path]:
    """A bucket may also list an object that stands for the folder, by its name or by none."""
    inside = (path for path in folder.iterdir() if path != folder)
    return [path for path in inside if path.name != folder.name or path.exists()]


def write_bytes(path: PathLike, content: bytes) -> None:
    """Writes a file, making its folder if need be."""
    file = epath.Path(path)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    except OSError as error:
        raise TargError(f"{path}: cannot be written: {error.strerror or error}") from error
