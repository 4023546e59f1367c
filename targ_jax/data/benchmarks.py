"""Finding, fetching, preparing and loading a split of either benchmark."""

import contextlib
import hashlib
import importlib.util
import shutil
import tempfile
from pathlib import Path
from types import ModuleType

from etils import epath
from filelock import FileLock

from targ_jax.cache import cache_dir, code_digest
from targ_jax.data import doc2dial, dstc9
from targ_jax.data.download import RELEASES, download
from targ_jax.data.files import PathLike, read_text
from targ_jax.data.types import Split
from targ_jax.errors import TargError

SAMPLE_DIR = Path(__file__).parent / "sample"  # a small invented town, in DSTC9's layout


def detect(data_dir: PathLike) -> str:
    """Whose files a folder holds: "dstc9" or "doc2dial"."""
    folder = epath.Path(data_dir)
    if any((folder / name).exists() for name in (doc2dial.DOCUMENTS, doc2dial.WITH_UNSEEN)):
        return "doc2dial"
    if any((folder / dstc9.split_files(split)[0]).exists() for split in ("train", "test")):
        return "dstc9"
    raise TargError(
        f"{data_dir}: holds neither DSTC9's data/knowledge.json nor Doc2Dial's {doc2dial.DOCUMENTS}"
    )


def read_inputs(data_dir: PathLike, split: str) -> Split:
    """A split without its labels, which are neither needed nor read."""
    return _reader(detect(data_dir)).read_split(data_dir, split, labelled=False)


def has_split(dataset: str, data_dir: PathLike, split: str) -> bool:
    """Whether the folder (if empty, the official release) has all of the split's files."""
    return all(
        (epath.Path(data_dir) / name).exists() if data_dir else name in RELEASES[dataset].blob_ids
        for name in _reader(dataset).split_files(split)
    )


def references_path(dataset: str, data_dir: PathLike, split: str) -> epath.Path:
    """The file that holds a split's labels, for `score`."""
    return _source_dir(dataset, data_dir, split) / _reader(dataset).split_files(split)[-1]


def load_split(dataset: str, data_dir: PathLike, split: str) -> Split:
    """A labelled split, through TFDS. An empty `data_dir` stands for the official files."""
    source_dir = _source_dir(dataset, data_dir, split)
    if not importlib.util.find_spec("array_record"):  # which Windows and Intel Macs cannot have
        return _reader(dataset).read_split(source_dir, split, labelled=True)
    # TFDS would reuse a copy by name alone, so each content gets a folder of its own.
    digest = hashlib.sha256(code_digest("data").encode())
    for name in _reader(dataset).split_files(split):
        digest.update(f"{name}\0{read_text(source_dir / name)}\0".encode())
    folder = cache_dir() / "tfds" / f"{dataset}-{digest.hexdigest()[:16]}"

    from targ_jax.data import builders  # importing TFDS takes seconds

    # TFDS renames its work into place once it is whole. The lock makes others wait for it.
    with contextlib.suppress(OSError), FileLock(folder.with_suffix(".lock")):
        try:
            return builders.load(dataset, source_dir, split, folder)
        except TargError:
            raise
        except Exception:  # a damaged copy fails in too many ways to name
            shutil.rmtree(folder)
            return builders.load(dataset, source_dir, split, folder)
    with tempfile.TemporaryDirectory() as scratch:  # since the cache cannot be written
        return builders.load(dataset, source_dir, split, Path(scratch))


def _reader(dataset: str) -> ModuleType:
    if dataset not in RELEASES:
        raise TargError(f"unknown dataset {dataset!r}; choose {' or '.join(RELEASES)}")
    return dstc9 if dataset == "dstc9" else doc2dial


def _source_dir(dataset: str, data_dir: PathLike, split: str) -> epath.Path:
    names = _reader(dataset).split_files(split)
    try:
        return epath.Path(data_dir or download(dataset, names))
    except OSError as error:
        raise TargError(
            f"{cache_dir()}: cannot hold downloads ({error}); TARG_CACHE names another"
        ) from error
