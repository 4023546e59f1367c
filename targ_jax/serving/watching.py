"""Notices when the knowledge's files change. It polls, which works on any kind of mount."""

import contextlib
import os
from collections.abc import Sequence

from etils import epath

from targ_jax.data.files import PathLike
from targ_jax.model_folder import is_remote
from targ_jax.reading.knowledge import Reading, files_under


class Watcher:
    """Make it before the files are read, so that an edit while they load is not missed."""

    def __init__(self, paths: Sequence[PathLike]) -> None:
        self._paths = [epath.Path(path).expanduser() for path in paths if not is_remote(path)]
        self._loaded = self._seen = self._look()

    def has_settled(self) -> bool:
        """Whether the files have changed, and then stayed the same since the last call."""
        before, self._seen = self._seen, self._look()
        settled = self._loaded != self._seen == before
        self._loaded = self._seen if settled else self._loaded
        return settled

    def _look(self) -> dict[str, tuple[int, ...]]:
        states: dict[str, tuple[int, ...]] = {}
        for path, name in files_under(self._paths, Reading()):
            with contextlib.suppress(OSError):  # it has just been deleted
                found = os.stat(path)  # noqa: PTH116
                states[name] = (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
        return states
