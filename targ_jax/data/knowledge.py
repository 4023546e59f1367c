"""Knowledge from any file or folder that a user brings, and the form in which models store it."""

from collections.abc import Iterator

import msgspec
from etils import epath

from targ_jax.data import doc2dial, dstc9
from targ_jax.data.documents import parse_document
from targ_jax.data.files import PathLike, read_json, read_json_lines, read_text, tidy, write_bytes
from targ_jax.data.tables import parse_table
from targ_jax.data.types import Factoid, Knowledge
from targ_jax.errors import TargError

MAX_FACTOIDS = 1_000_000
MAX_TEXT_MEGABYTES = 20
MAX_DOCUMENT_LINES = 200_000  # parsing Markdown takes kilobytes of memory a line
_TABLES = (".csv", ".tsv")
_TEXTS = (*_TABLES, ".md", ".markdown", ".txt")


def read_knowledge(path: PathLike) -> Knowledge:
    """Reads an FAQ table, a document, a folder of those, a benchmark's JSON or a stored copy."""
    if not path or not epath.Path(path).exists():
        raise TargError(f"{path or 'the knowledge'}: no such file or folder")
    factoids = []
    for factoid in _factoids(epath.Path(path)):
        factoids.append(factoid)
        if len(factoids) > MAX_FACTOIDS:
            raise TargError(f"{path}: is over the limit of {MAX_FACTOIDS:,} factoids")
    if all(factoid.heading for factoid in factoids):
        raise TargError(f"{path}: holds no knowledge")
    return tuple(factoids)


def write_knowledge(knowledge: Knowledge, path: PathLike) -> None:
    """Stores the knowledge, a factoid a line. `read_knowledge` reads it from a `.jsonl` file."""
    write_bytes(path, msgspec.json.Encoder().encode_lines(knowledge))


def _factoids(path: epath.Path) -> Iterator[Factoid]:
    suffix = path.suffix.lower()
    if path.is_dir():
        files = list(_text_files(path))
        if not files:
            raise TargError(f"{path}: holds no {', '.join(_TEXTS)} file")
        for file in files:
            yield from _read_text_file(file, file.relative_to(path).as_posix())
    elif suffix in _TEXTS:
        yield from _read_text_file(path, path.name)
    elif suffix == ".json":
        benchmark = doc2dial if "doc_data" in read_json(path, dict[str, msgspec.Raw]) else dstc9
        yield from benchmark.read_knowledge(path)
    elif suffix == ".jsonl":
        yield from (factoid for _, factoid in read_json_lines(path, Factoid))
    else:
        raise TargError(f"{path}: knowledge must be {', '.join(_TEXTS)}, .json, .jsonl or a folder")


def _text_files(folder: epath.Path) -> Iterator[epath.Path]:
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise TargError(f"{folder}: {error.strerror or error}") from error
    for path in paths:
        if path.name.startswith("."):
            continue
        if path.is_dir():
            yield from _text_files(path)
        elif path.suffix.lower() in _TEXTS:
            yield path


def _read_text_file(path: epath.Path, file_name: str) -> Iterator[Factoid]:
    text = tidy(read_text(path, MAX_TEXT_MEGABYTES))
    if path.suffix.lower() in _TABLES:
        return parse_table(text, file_name, str(path))
    if text.count("\n") > MAX_DOCUMENT_LINES:
        raise TargError(f"{path}: is over the limit of {MAX_DOCUMENT_LINES:,} lines")
    return parse_document(text, file_name)
