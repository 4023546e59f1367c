"""The folder that holds a trained model. JAX and PyTorch read and write the same one.

targ.json            format version and settings
head.safetensors     markers, selection heads and bridge
turn_encoder/        a stock Hugging Face model with its tokenizer
knowledge_encoder/   the same, unless one encoder reads both
generator/           a stock BART with its tokenizer and generation settings, if there is one
vocabulary.json      the tokens that any reply may use; without it, all
knowledge.jsonl      what it answers from, unless it is given other knowledge
"""

import contextlib
import dataclasses
import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from etils import epath

from targ_jax.data.files import read_json
from targ_jax.decoding.settings import Search
from targ_jax.errors import TargError
from targ_jax.settings import ModelSettings

FORMAT_VERSION = 1
MANIFEST = "targ.json"
HEAD = "head.safetensors"
KNOWLEDGE = "knowledge.jsonl"
VOCABULARY = "vocabulary.json"
TURN_ENCODER = "turn_encoder"
KNOWLEDGE_ENCODER = "knowledge_encoder"
GENERATOR = "generator"


@dataclasses.dataclass(frozen=True)
class Manifest:
    """The contents of `targ.json`. A model that quotes its evidence has no search."""

    model: ModelSettings
    search: Search | None
    detection_threshold: float

    def write(self, folder: Path) -> None:
        fields = {"format_version": FORMAT_VERSION, **dataclasses.asdict(self)}
        if self.search and (vocabulary := fields["search"].pop("vocabulary")):
            (folder / VOCABULARY).write_text(json.dumps(vocabulary) + "\n")
        (folder / MANIFEST).write_text(json.dumps(fields, indent=2) + "\n")

    @classmethod
    def read(cls, folder: epath.PathLike) -> "Manifest":
        folder = epath.Path(folder).expanduser()
        path, listed = folder / MANIFEST, folder / VOCABULARY
        vocabulary = read_json(listed, tuple[int, ...]) if listed.exists() else ()
        try:
            fields = json.loads(path.read_bytes())
            if fields["format_version"] != FORMAT_VERSION:
                raise TargError(f"{path}: format {fields['format_version']} needs a newer targ-jax")
            model = fields["model"] | {"attentions": tuple(fields["model"]["attentions"])}
            search = fields["search"] and Search(**fields["search"], vocabulary=vocabulary)
            return cls(ModelSettings(**model), search, float(fields["detection_threshold"]))
        except FileNotFoundError:
            raise TargError(f"{folder}: not a model folder, as it has no {MANIFEST}") from None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise TargError(f"{path}: damaged ({type(error).__name__}: {error})") from error


@contextlib.contextmanager
def reading(folder: epath.PathLike) -> Iterator[Path]:
    """Yields the folder itself or, if it is in a bucket, a temporary copy."""
    if not is_remote(folder):
        yield Path(folder).expanduser()
        return
    with tempfile.TemporaryDirectory() as copy:
        _copy(epath.Path(folder), epath.Path(copy))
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
            _copy(epath.Path(draft), target)
        return
    final = Path(target).resolve()
    scratch = final.with_name(f".{final.name}.partial")
    shutil.rmtree(scratch, ignore_errors=True)
    (scratch / "new").mkdir(parents=True)
    try:
        yield scratch / "new"
        # Whole parts are replaced, and anything else that the user keeps there is carried over.
        for kept in set(final.glob("*")) - {final / part for part in _PARTS}:
            copy = shutil.copytree if kept.is_dir() else shutil.copy2
            copy(kept, scratch / "new" / kept.name)
        if final.exists():
            final.rename(scratch / "old")
        (scratch / "new").rename(final)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def copy_texts(source: Path, target: Path) -> None:
    """Copies what no framework needs to convert: the tokenizers and the knowledge."""
    for path in (source / KNOWLEDGE, *source.glob("*/tokenizer*.json")):
        copy = target / path.relative_to(source)
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(path, copy)


def is_remote(path: epath.PathLike) -> bool:
    return "://" in str(path)


_PARTS = (MANIFEST, HEAD, KNOWLEDGE, VOCABULARY, TURN_ENCODER, KNOWLEDGE_ENCODER, GENERATOR)


def _is_replaceable(folder: epath.Path) -> bool:
    return folder.is_dir() and ((folder / MANIFEST).exists() or not any(folder.iterdir()))


def _copy(source: epath.Path, target: epath.Path) -> None:
    """Copies the manifest first, so that an interrupted copy may be overwritten."""
    target.mkdir(parents=True, exist_ok=True)
    for path in sorted(source.iterdir(), key=lambda path: path.name != MANIFEST):
        if path.is_dir():
            _copy(path, target / path.name)
        else:
            path.copy(target / path.name, overwrite=True)
