"""Writes a file so that a crash or a full disk leaves its old contents, never half of the new."""

import contextlib
import json
import shutil
import uuid
from collections.abc import Iterator
from typing import Any

from etils import epath


@contextlib.contextmanager
def replacing(path: epath.PathLike) -> Iterator[epath.Path]:
    """Yields a path to write to, which then takes the name and permissions of `path`."""
    target = epath.Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}")
    try:
        yield draft
        if "://" not in str(target) and target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: epath.PathLike, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2) + "\n")


def write_text(path: epath.PathLike, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
