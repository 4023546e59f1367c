"""Knowledge from any files or folders that a user brings, and the form that models store."""

import collections
import dataclasses
import hashlib
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec
from etils import epath

from targ_jax.data import doc2dial, dstc9
from targ_jax.data.files import PathLike, children, read_json, read_json_lines, write_bytes
from targ_jax.data.types import Factoid, Knowledge
from targ_jax.errors import TargError
from targ_jax.reading.blocks import Page, Unreadable
from targ_jax.reading.columns import Columns
from targ_jax.reading.formats import SUFFIXES, read_file
from targ_jax.reading.furniture import without_repeated_footers
from targ_jax.reading.passages import cut_passages
from targ_jax.reading.tables import table_factoids

MAX_FACTOIDS = 1_000_000
_LINES_LOGGED = 20
_URL_FIELDS = ("url", "canonical_url", "permalink", "link")

Paths = PathLike | Sequence[PathLike]

logger = logging.getLogger(__name__)


@dataclasses.dataclass
class Reading:
    """What was found in a user's files.

    Attributes:
        read: The files that gave knowledge.
        skipped: A line for each file or row that was left out, naming it and the reason.
        other_kinds: The files of kinds that are not read, such as pictures.
        failed: Why each file that gave no knowledge did not.
    """

    knowledge: Knowledge = ()
    read: list[str] = dataclasses.field(default_factory=list)
    skipped: list[str] = dataclasses.field(default_factory=list)
    other_kinds: list[str] = dataclasses.field(default_factory=list)
    failed: dict[str, str] = dataclasses.field(default_factory=dict)

    def log(self) -> None:
        logger.info("Files read: %s. Factoids: %s.", len(self.read), f"{len(self.knowledge):,}")
        for line in self.skipped[:_LINES_LOGGED]:
            logger.warning("Skipped %s", printable(line))
        if len(self.skipped) > _LINES_LOGGED:
            logger.warning("Skipped %s more", len(self.skipped) - _LINES_LOGGED)
        if self.other_kinds:
            names = ", ".join(self.other_kinds[:5]) + (", ..." if self.other_kinds[5:] else "")
            logger.warning("Skipped %s of other kinds: %s", len(self.other_kinds), printable(names))


def read_knowledge(paths: Paths, strict: bool = False) -> Knowledge:
    """Reads tables, documents, folders of those, a benchmark's JSON or a stored copy."""
    return read_files(paths, strict).knowledge


def read_files(
    paths: Paths,
    strict: bool = False,
    columns: Mapping[str, str] | None = None,
    encoding: str = "UTF-8",
) -> Reading:
    """The same, with what was read and skipped. If `strict`, anything unreadable is an error."""
    reading, own, table = Reading(), [], Columns(columns)
    listed = as_list(paths)
    for path in listed:
        if not path or not (given := epath.Path(path).expanduser()).exists():
            raise TargError(f"{path or 'the knowledge'}: no such file or folder")
        suffix = "" if given.is_dir() else given.suffix.lower()
        if suffix == ".json":
            keys = read_json(given, dict[str, msgspec.Raw])
            reading.knowledge += (doc2dial if "doc_data" in keys else dstc9).read_knowledge(given)
        elif suffix == ".jsonl":
            reading.knowledge += tuple(factoid for _, factoid in read_json_lines(given, Factoid))
        elif given.is_dir() or suffix in SUFFIXES:
            own.append(given)
        else:
            kinds = ", ".join(SUFFIXES)
            raise TargError(f"{path}: knowledge must be {kinds}, .json, .jsonl or a folder")
    reading.knowledge += _read_own(own, reading, table, encoding)
    place = ", ".join(map(str, listed))
    _check_size(place, len(reading.knowledge))
    is_empty = all(factoid.heading for factoid in reading.knowledge)
    if reading.skipped and (strict or is_empty):
        more = f" (and {len(reading.skipped) - 1} more)" if reading.skipped[1:] else ""
        raise TargError(reading.skipped[0] + more)
    if is_empty:
        raise TargError(
            f"{place}: holds no {', '.join(SUFFIXES) + ' file' if own else 'knowledge'}"
        )
    if table.unmet:
        raise TargError(f"{place}: no table has a column named {min(table.unmet)!r}")
    if own:
        reading.log()
    return reading


def as_list(paths: Paths) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def files_under(paths: Sequence[epath.Path], reading: Reading) -> Iterator[tuple[epath.Path, str]]:
    """Each file once, with the name that sources cite: its path within the folder that has all."""
    seen: set[str] = set()
    if len(paths) == 1:
        top = str(paths[0] if paths[0].is_dir() else paths[0].parent)
    elif paths:
        top = os.path.commonpath([os.path.abspath(path.parent) for path in paths])  # noqa: PTH100
    for path in _walk(paths, reading, seen):
        yield path, os.path.relpath(path, top).replace(os.sep, "/")


def write_knowledge(knowledge: Knowledge, path: PathLike) -> None:
    """Stores the knowledge, a factoid a line. `read_knowledge` reads it from a `.jsonl` file."""
    write_bytes(path, msgspec.json.Encoder().encode_lines(knowledge))


def _read_own(
    given: Sequence[epath.Path], reading: Reading, columns: Columns, encoding: str
) -> Knowledge:
    tables: dict[str, list[Factoid]] = {}
    pages: dict[str, Page] = {}
    paths, count = {}, 0
    for path, name in files_under(given, reading):
        if path.suffix.lower() not in SUFFIXES:
            reading.other_kinds.append(name)
            continue

        def skip(reason: str, path: epath.Path = path) -> None:
            names_a_part = not reason.startswith(("is ", "has ", "holds "))
            reading.skipped.append(f"{path}{', ' if names_a_part else ': '}{reason}")

        try:
            found = read_file(path, skip, columns.of_faq, encoding)
            if isinstance(found, Page):
                pages[name] = found
                count += sum(block.kind == "row" for block in found.blocks)
            else:
                each = (table_factoids(rows, name, skip, sheet, columns) for sheet, rows in found)
                tables[name] = [factoid for factoids in each for factoid in factoids]
                count += len(tables[name])
            paths[name] = path
        except (Unreadable, TargError) as error:
            (skip if isinstance(error, Unreadable) else reading.skipped.append)(str(error))
            reading.failed[name] = reading.skipped[-1]
        _check_size(str(path), count)

    written = {name: page.blocks for name, page in pages.items() if page.blocks}
    cleaned = dict(zip(written, without_repeated_footers(list(written.values())), strict=True))
    knowledge: list[Factoid] = []
    for name, path in paths.items():
        factoids = tables.get(name) or list(cut_passages(cleaned.get(name, []), name))
        if factoids:
            knowledge += _completed(factoids, name, pages.get(name))
            reading.read.append(name)
        else:
            reading.skipped.append(reading.failed.setdefault(name, f"{path}: holds no knowledge"))
    return tuple(knowledge)


def _walk(paths: Iterable[epath.Path], reading: Reading, seen: set[str]) -> Iterator[epath.Path]:
    """Each file once, in order, though links may lead to it again. Hidden ones are passed over."""
    for path in paths:
        if (real := os.path.realpath(path)) in seen:
            continue
        seen.add(real)
        if not path.is_dir():
            yield path
            continue
        try:
            inside = sorted(one for one in children(path) if not one.name.startswith((".", "~$")))
        except OSError as error:
            reading.skipped.append(f"{path}: {error.strerror or error}")
        else:
            yield from _walk(inside, reading, seen)


def _check_size(place: str, count: int) -> None:
    if count > MAX_FACTOIDS:
        raise TargError(f"{place}: is over the limit of {MAX_FACTOIDS:,} factoids")


def _completed(factoids: Iterable[Factoid], file_name: str, page: Page | None) -> Iterator[Factoid]:
    """With ids, and what their page says of itself.

    An FAQ's row is known by its topic and question, and anything else by its place and text.
    """
    shared: dict = {}
    if page:
        urls = (page.metadata.get(name) for name in _URL_FIELDS)
        url = next((url for url in urls if isinstance(url, str)), "")
        shared = {"url": url, "metadata": page.metadata}
    seen: collections.Counter[Sequence[str]] = collections.Counter()
    for one in factoids:
        key = (one.source, one.text) if page else (one.name, one.question or one.text)
        seen[key] += 1
        made = hashlib.sha256(msgspec.json.encode([file_name, *key, seen[key]])).hexdigest()[:16]
        yield one if one.id else dataclasses.replace(one, id=made, **shared)


def printable(text: str) -> str:
    """A file's name must not drive the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
