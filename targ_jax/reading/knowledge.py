"""Knowledge from any files or folders that a user brings, and the form that models store."""

import collections
import dataclasses
import hashlib
import logging
import os
from collections.abc import Iterable, Iterator, Sequence

import msgspec
from etils import epath

from targ_jax.data import doc2dial, dstc9
from targ_jax.data.files import PathLike, read_json, read_json_lines, write_bytes
from targ_jax.data.types import Factoid, Knowledge
from targ_jax.errors import TargError
from targ_jax.reading.blocks import Unreadable
from targ_jax.reading.formats import SUFFIXES, Contents, read_file
from targ_jax.reading.furniture import without_repeated_footers
from targ_jax.reading.passages import cut_passages

MAX_FACTOIDS = 1_000_000
_LINES_LOGGED = 20

logger = logging.getLogger(__name__)


@dataclasses.dataclass
class Reading:
    """What was found in a user's files.

    Attributes:
        read: The files that gave knowledge.
        skipped: A line for each file or row that was left out, naming it and the reason.
        other_kinds: The files of kinds that are not read, such as pictures.
    """

    knowledge: Knowledge = ()
    read: list[str] = dataclasses.field(default_factory=list)
    skipped: list[str] = dataclasses.field(default_factory=list)
    other_kinds: list[str] = dataclasses.field(default_factory=list)

    def log(self) -> None:
        logger.info("Files read: %s. Factoids: %s.", len(self.read), f"{len(self.knowledge):,}")
        for line in self.skipped[:_LINES_LOGGED]:
            logger.warning("Skipped %s", _printable(line))
        if len(self.skipped) > _LINES_LOGGED:
            logger.warning("Skipped %s more", len(self.skipped) - _LINES_LOGGED)
        if self.other_kinds:
            names = ", ".join(self.other_kinds[:5]) + (", ..." if self.other_kinds[5:] else "")
            logger.warning(
                "Skipped %s of other kinds: %s", len(self.other_kinds), _printable(names)
            )


def read_knowledge(path: PathLike, strict: bool = False) -> Knowledge:
    """Reads a table, a document, a folder of those, a benchmark's JSON or a stored copy."""
    return read_files(path, strict).knowledge


def read_files(path: PathLike, strict: bool = False) -> Reading:
    """The same, with what was read and skipped. If `strict`, anything unreadable is an error."""
    if not path or not (given := epath.Path(path).expanduser()).exists():
        raise TargError(f"{path or 'the knowledge'}: no such file or folder")
    reading, suffix = Reading(), "" if given.is_dir() else given.suffix.lower()
    if suffix == ".json":
        benchmark = doc2dial if "doc_data" in read_json(given, dict[str, msgspec.Raw]) else dstc9
        reading.knowledge = benchmark.read_knowledge(given)
    elif suffix == ".jsonl":
        reading.knowledge = tuple(factoid for _, factoid in read_json_lines(given, Factoid))
    elif given.is_dir() or suffix in SUFFIXES:
        _read_own(given, reading)
    else:
        raise TargError(
            f"{path}: knowledge must be {', '.join(SUFFIXES)}, .json, .jsonl or a folder"
        )
    _check_size(given, len(reading.knowledge))
    is_empty = all(factoid.heading for factoid in reading.knowledge)
    if reading.skipped and (strict or is_empty):
        more = f" (and {len(reading.skipped) - 1} more)" if reading.skipped[1:] else ""
        raise TargError(reading.skipped[0] + more)
    if is_empty:
        raise TargError(
            f"{path}: holds no {'knowledge' if suffix else ', '.join(SUFFIXES) + ' file'}"
        )
    if suffix not in (".json", ".jsonl"):
        reading.log()
    return reading


def write_knowledge(knowledge: Knowledge, path: PathLike) -> None:
    """Stores the knowledge, a factoid a line. `read_knowledge` reads it from a `.jsonl` file."""
    write_bytes(path, msgspec.json.Encoder().encode_lines(knowledge))


def _read_own(given: epath.Path, reading: Reading) -> None:
    top, paths = (
        (given, _walk(given, reading, set())) if given.is_dir() else (given.parent, [given])
    )
    files: dict[epath.Path, Contents] = {}
    count = 0
    for path in paths:
        name = path.relative_to(top).as_posix()
        if path.suffix.lower() not in SUFFIXES:
            reading.other_kinds.append(name)
            continue

        def skip(reason: str, path: epath.Path = path) -> None:
            names_a_part = not reason.startswith(("is ", "has "))
            reading.skipped.append(f"{path}{', ' if names_a_part else ': '}{reason}")

        try:
            rows, blocks = files[path] = read_file(path, name, skip)
        except Unreadable as error:
            skip(str(error))
        except TargError as error:
            reading.skipped.append(str(error))
        else:
            _check_size(given, count := count + len(rows) + sum(b.kind == "row" for b in blocks))

    pages = [path for path, (_, blocks) in files.items() if blocks]
    cleaned = dict(zip(pages, without_repeated_footers([files[p][1] for p in pages]), strict=True))
    knowledge: list[Factoid] = []
    for path, (rows, _) in files.items():
        name = path.relative_to(top).as_posix()
        if factoids := rows or list(cut_passages(cleaned.get(path, []), name)):
            knowledge += _with_ids(factoids, name, are_rows=bool(rows))
            reading.read.append(name)
        else:
            reading.skipped.append(f"{path}: holds no knowledge")
    reading.knowledge = tuple(knowledge)


def _walk(folder: epath.Path, reading: Reading, seen: set[str]) -> Iterator[epath.Path]:
    """Each file once, in order, though links may lead to it again. Hidden ones are passed over."""
    seen.add(os.path.realpath(folder))
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        reading.skipped.append(f"{folder}: {error.strerror or error}")
        return
    for path in paths:
        if not path.name.startswith((".", "~$")) and (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            yield from _walk(path, reading, seen) if path.is_dir() else [path]


def _check_size(path: epath.Path, count: int) -> None:
    if count > MAX_FACTOIDS:
        raise TargError(f"{path}: is over the limit of {MAX_FACTOIDS:,} factoids")


def _with_ids(factoids: Iterable[Factoid], file_name: str, are_rows: bool) -> Iterator[Factoid]:
    """An FAQ's row is known by its topic and question, and anything else by its place and text."""
    seen: collections.Counter[Sequence[str]] = collections.Counter()
    for one in factoids:
        key = (one.name, one.question or one.text) if are_rows else (one.source, one.text)
        seen[key] += 1
        content = msgspec.json.encode([file_name, *key, seen[key]])
        yield dataclasses.replace(one, id=hashlib.sha256(content).hexdigest()[:16])


def _printable(text: str) -> str:
    """A file's name must not drive the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
