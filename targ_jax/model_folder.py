"""The folder that holds a trained model. JAX and PyTorch read and write the same one.

targ.json            format version and settings
search.json          the weights of the search
search_encoder/      a sentence-transformers model, as it was published
head.safetensors     markers, selection heads and bridge
intent.safetensors   what a classifier of turns has learnt, if there is one
turn_encoder/        a stock Hugging Face model with its tokenizer
knowledge_encoder/   the same, unless one encoder reads both
generator/           a stock BART with its tokenizer and generation settings, if there is one
verifier/            the entailment model that checks its replies, as it was published
vocabulary.json      the tokens that any reply may use; without it, all
knowledge.jsonl      what it answers from, unless it is given other knowledge
trained_on.json      digests of what the head was trained on; without it, that knowledge
"""

import contextlib
import dataclasses
import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
from etils import epath

from targ_jax import atomic, migration
from targ_jax.data.files import children, read_json
from targ_jax.data.types import Knowledge
from targ_jax.encoding.hub import read_tensors, snapshot
from targ_jax.errors import TargError
from targ_jax.generation.settings import Search
from targ_jax.migration import FORMAT_VERSION
from targ_jax.reading.knowledge import read_knowledge
from targ_jax.retrieval.retriever import Weights
from targ_jax.selection.correction import Experience
from targ_jax.selection.intent import Intent
from targ_jax.settings import DEFAULT_THRESHOLD, TURNS, ModelSettings

MANIFEST = "targ.json"
HEAD = "head.safetensors"
INTENT = "intent.safetensors"
KNOWLEDGE = "knowledge.jsonl"
VOCABULARY = "vocabulary.json"
TRAINED_ON = "trained_on.json"
SEARCH_WEIGHTS = "search.json"
SEARCH_ENCODER = "search_encoder"
TURN_ENCODER = "turn_encoder"
KNOWLEDGE_ENCODER = "knowledge_encoder"
GENERATOR = "generator"
VERIFIER = "verifier"


@dataclasses.dataclass(frozen=True)
class Manifest:
    """The contents of `targ.json`.

    Attributes:
        model: The head's settings, if there is one.
        search: How the generator decodes, if there is one.
        search_encoder: The part of the folder that the knowledge is searched with.
        head_selects: If false, the head did no better than the search, which decides alone.
        near_miss: The head's confidence falls where the search finds a turn less answerable.
        search_turns: How many of the newest turns the search reads, where the head selects.
    """

    model: ModelSettings | None = None
    search: Search | None = None
    detection_threshold: float = DEFAULT_THRESHOLD
    seeking_threshold: float = 0.5
    search_encoder: Literal["search_encoder", "knowledge_encoder", "turn_encoder"] = (
        "search_encoder"
    )
    head_selects: bool = True
    near_miss: float = 0.5
    search_turns: Annotated[int, msgspec.Meta(ge=1)] = TURNS

    def write(self, folder: epath.PathLike) -> None:
        fields = {"format_version": FORMAT_VERSION, **dataclasses.asdict(self)}
        if self.search and (vocabulary := fields["search"].pop("vocabulary")):
            atomic.write_text(epath.Path(folder) / VOCABULARY, json.dumps(vocabulary) + "\n")
        atomic.write_json(epath.Path(folder) / MANIFEST, fields)

    @classmethod
    def read(cls, folder: epath.PathLike) -> "Manifest":
        folder = epath.Path(folder).expanduser()
        path, listed = folder / MANIFEST, folder / VOCABULARY
        vocabulary = read_json(listed, tuple[int, ...]) if listed.exists() else ()
        try:
            fields = json.loads(path.read_bytes())
            if fields["format_version"] > FORMAT_VERSION:
                raise TargError(f"{path}: format {fields['format_version']} needs a newer targ-jax")
            if fields["search"]:
                fields["search"]["vocabulary"] = vocabulary
            return msgspec.convert(migration.manifest(fields), cls)
        except FileNotFoundError:
            raise TargError(f"{folder}: not a model folder, as it has no {MANIFEST}") from None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise TargError(f"{path}: damaged ({type(error).__name__}: {error})") from error


@contextlib.contextmanager
def reading(folder: epath.PathLike, revision: str | None = None) -> Iterator[Path]:
    """Yields the folder itself, a hub model's in the cache, or a temporary copy of a bucket's."""
    if _is_hub_name(folder, revision):
        Manifest.read(snapshot(str(folder), [MANIFEST], False, revision))  # before any weights
        yield snapshot(str(folder), [f"{part}*" for part in _PARTS], False, revision)
        return
    if revision:
        raise TargError(f"{folder}: a revision goes with a hub name, and not with a folder")
    if not is_remote(folder):
        yield Path(folder).expanduser()
        return
    source = epath.Path(folder)
    if not (source / MANIFEST).exists() and (source / _UPLOAD / MANIFEST).exists():
        source /= _UPLOAD  # whole, but stopped on its way into place
    with tempfile.TemporaryDirectory() as copy:
        _copy(source, epath.Path(copy))
        yield Path(copy)


@contextlib.contextmanager
def writing(folder: epath.PathLike) -> Iterator[Path]:
    """Yields an empty local folder, which takes the place of `folder` only once it is complete."""
    target = epath.Path(folder).expanduser()
    if target.exists() and not _is_replaceable(target):
        raise TargError(f"{target}: exists and is not a model folder; choose another place")
    if is_remote(target):
        with tempfile.TemporaryDirectory() as draft:
            yield Path(draft)
            _upload(epath.Path(draft), target)
        return
    final = Path(target).resolve()
    scratch = final.with_name(f".{final.name}.partial")
    _clear(scratch, final)
    (scratch / "new").mkdir(parents=True)
    try:
        yield scratch / "new"
        # Whole parts are replaced, and anything else that the user keeps there is carried over.
        for kept in set(final.glob("*")) - {final / part for part in _PARTS}:
            copy = shutil.copytree if kept.is_dir() else shutil.copy2
            copy(kept, scratch / "new" / kept.name)
        for old in (final, *final.rglob("*")) if final.exists() else ():
            if (new := scratch / "new" / old.relative_to(final)).exists():
                shutil.copymode(old, new)
        if final.exists():
            final.rename(scratch / "old")
        (scratch / "new").rename(final)
    finally:
        _clear(scratch, final)


def search_weights(folder: Path) -> Weights:
    """A folder that has none uses the package's."""
    path = folder / SEARCH_WEIGHTS
    return Weights.read(path) if path.exists() else Weights.read()


def stored_knowledge(folder: Path) -> Knowledge:
    if not (folder / KNOWLEDGE).exists():
        Manifest.read(folder)  # which says so if it is no model at all
        raise TargError(f"{folder}: holds no knowledge of its own, so give some to answer from")
    return read_knowledge(folder / KNOWLEDGE)


def experience(folder: Path) -> Experience:
    if (folder / TRAINED_ON).exists():
        return read_json(folder / TRAINED_ON, Experience)
    return Experience.of(stored_knowledge(folder))


def write_experience(experience: Experience, folder: Path) -> None:
    (folder / TRAINED_ON).write_bytes(msgspec.json.encode(experience))


def intent(folder: Path) -> Intent | None:
    return Intent.read(folder / INTENT) if (folder / INTENT).exists() else None


def head_tensors(folder: Path, manifest: Manifest) -> dict[str, np.ndarray]:
    """Without the bridge, if the generator is not to be loaded."""
    tensors = migration.tensors(read_tensors(folder / HEAD)).items()
    return {name: x for name, x in tensors if manifest.search or not name.startswith("bridge.")}


def copy_unconverted(source: Path, target: Path) -> None:
    """Copies what no framework needs to convert: all but the head, its encoders and BART."""
    search_weights(source).write(target / SEARCH_WEIGHTS)
    for part in (SEARCH_ENCODER, VERIFIER):
        if (source / part).exists():
            shutil.copytree(source / part, target / part)
    for path in (*source.glob(INTENT), *source.glob("*/tokenizer*.json")):
        copy = target / path.relative_to(source)
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(path, copy)


def is_remote(path: epath.PathLike) -> bool:
    return "://" in str(path)


_UPLOAD = ".upload"
_PARTS = (
    *(MANIFEST, HEAD, INTENT, KNOWLEDGE, TRAINED_ON, VOCABULARY, SEARCH_WEIGHTS),
    *(SEARCH_ENCODER, TURN_ENCODER, KNOWLEDGE_ENCODER, GENERATOR, VERIFIER),
)


def _is_hub_name(name: epath.PathLike, revision: str | None) -> bool:
    """A mistyped path, such as "runs/modle", is not sent to the hub: its first part exists."""
    found = isinstance(name, str) and re.fullmatch(r"(\w[\w.-]*)/\w[\w.-]*", name)
    return bool(found and not Path(found[0] if revision else found[1]).exists())


def _is_replaceable(folder: epath.Path) -> bool:
    names = {path.name for path in children(folder)} if folder.is_dir() else None
    return names is not None and (not names or bool(names & {MANIFEST, _UPLOAD}))


def _clear(scratch: Path, final: Path) -> None:
    """Puts the old folder back first, if the new one never took its place."""
    if (scratch / "old").exists() and not final.exists():
        (scratch / "old").rename(final)
    shutil.rmtree(scratch, ignore_errors=True)


def _upload(draft: epath.Path, target: epath.Path) -> None:
    """A bucket cannot rename a folder. But at every moment, one of two copies has a manifest."""
    spare = target / _UPLOAD
    for place in (
        (spare, target) if (target / MANIFEST).exists() or not spare.exists() else (target,)
    ):
        for part in (place / name for name in _PARTS):  # the manifest is the first
            part.rmtree() if part.is_dir() else part.unlink(missing_ok=True)
        _copy(draft, place)
    spare.rmtree()


def _copy(source: epath.Path, target: epath.Path) -> None:
    """Copies the manifest last, so that a folder which has one is whole."""
    target.mkdir(parents=True, exist_ok=True)
    for path in sorted(children(source), key=lambda path: path.name == MANIFEST):
        if not path.is_dir():
            path.copy(target / path.name, overwrite=True)
        elif path.name != _UPLOAD:
            _copy(path, target / path.name)
