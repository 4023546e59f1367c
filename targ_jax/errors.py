"""The error that users are meant to read."""

import contextlib
from collections.abc import Iterator


class TargError(Exception):
    """Something the user can put right. A line for each fault names the file and place."""


class Interrupted(Exception):
    """Training was asked to stop, and has saved a checkpoint."""


class Faults(contextlib.AbstractContextManager):
    """Gathers the errors in a file, and raises them together at the end of its block."""

    def __init__(self) -> None:
        self._lines: list[str] = []

    @contextlib.contextmanager
    def noting(self, prefix: str = "") -> Iterator[None]:
        try:
            yield
        except TargError as error:
            self._lines.append(f"{prefix}{error}")

    def __exit__(self, kind: object, *_: object) -> None:
        if self._lines and not kind:
            heading = [f"{len(self._lines):,} faults:"] if self._lines[1:] else []
            raise TargError("\n".join(heading + self._lines))
