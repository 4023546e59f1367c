"""The benchmarks' official files, fetched at pinned commits and verified."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import requests
from absl import logging
from filelock import FileLock

from targ_jax.cache import cache_dir
from targ_jax.errors import TargError
from targ_jax.retrying import retried

_TIMEOUT_SECONDS = 60
_USE_A_COPY = "to use a local copy, pass --config.data_dir=PATH"


class Release(NamedTuple):
    """A folder at a pinned commit, and the git blob id of each of its files."""

    url: str
    blob_ids: dict[str, str]


RELEASES = {
    "dstc9": Release(
        "https://raw.githubusercontent.com/alexa/alexa-with-dstc9-track1-dataset/"
        "7ebb4c767b64826c1ac0f8bae409c0fab9cc0ae4",
        {
            "data/knowledge.json": "74bc7b13ae25a85f44773285adbe033250b730a5",
            "data/train/labels.json": "23edc6fa8a76c4afe606830b175a39807917d828",
            "data/train/logs.json": "f5c20a995f1c94bb5a3646b9f6aee0dcc85f5107",
            "data/val/labels.json": "e85135ee946aad59662365bd879d2861803c5c27",
            "data/val/logs.json": "5d7957e4d879eff5311dee65fbe19ba66f8388dc",
            "data_eval/knowledge.json": "5e23a9f6bf816cd217cc44672d44a3864a5a5a5f",
            "data_eval/test/labels.json": "3e18e0ee483708007904614940a787d26e3a7b13",
            "data_eval/test/logs.json": "f97385d65638e11606c27e11c4b6778e94d0a6d7",
        },
    ),
    "doc2dial": Release(
        "https://raw.githubusercontent.com/doc2dial/sharedtask-dialdoc2021/"
        "7584ac0c1c617496d644f1ea34a6b812a5771539/data/doc2dial/v1.0.1",
        {
            "doc2dial_dial_train.json": "f502fd2c358f442b415274f384f0b24b6fa139ca",
            "doc2dial_dial_validation.json": "2826ae7d1301545c1a5f1e462237a3eb660c11e0",
            "doc2dial_doc.json": "2fdd064889da3fd2c39b64b35ba33c8fdf5554bd",
        },
    ),
}


def blob_id(content: bytes) -> str:
    """What `git hash-object` prints for a file with this content."""
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def download(dataset: str, names: Sequence[str]) -> Path:
    """A folder in the cache that holds the named official files, fetching those it lacks."""
    release = RELEASES[dataset]
    for name in names:
        if name not in release.blob_ids:
            raise TargError(f"{name} is not in the official release of {dataset}; {_USE_A_COPY}")
    folder = cache_dir() / "downloads" / dataset
    with FileLock(folder.with_suffix(".lock")):
        for name in names:
            path, expected = folder / name, release.blob_ids[name]
            # Checking on every use also catches a file that a killed process left half written.
            if not (path.exists() and blob_id(path.read_bytes()) == expected):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(_fetch(f"{release.url}/{name}", expected))
    return folder


def _fetch(url: str, expected: str) -> bytes:
    logging.info("Downloading %s", url)

    def get() -> requests.Response:
        response = requests.get(url, timeout=_TIMEOUT_SECONDS)
        response.raise_for_status()
        return response

    try:
        response = retried(get)
    except requests.RequestException as error:
        reason = getattr(error.response, "status_code", type(error).__name__)
        raise TargError(f"{url}: the download failed ({reason}); {_USE_A_COPY}") from error
    if blob_id(response.content) != expected:
        raise TargError(f"{url}: the download is not the official file; {_USE_A_COPY}")
    return response.content
