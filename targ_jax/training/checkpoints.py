"""Orbax checkpoints: the latest, to resume from, and the best on validation."""

import functools
import logging
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

import jax
import orbax.checkpoint as ocp
from etils import epath

from targ_jax import migration
from targ_jax.errors import TargError
from targ_jax.training.updates import State

_SCORE = "merit"
_UNSCORED = "Requested `tracked_metric`; did not provide metrics."  # of a save within an epoch


class Checkpoints:
    """Every host must make the same calls.

    A checkpoint appears only once it is whole, but is deleted file by file. So a kill may leave a
    part of one that is neither the latest nor the best, which the next save removes.
    """

    def __init__(self, folder: epath.Path) -> None:
        self._folder = folder
        options = ocp.CheckpointManagerOptions(
            best_fn=_score,
            preservation_policy=self,
            # A step gives its arrays to the next, and a failed write should stop the run at once.
            enable_async_checkpointing=False,
            cleanup_tmp_directories=True,
        )
        handler = ocp.StandardCheckpointHandler()  # or reading the metadata warns of a failure
        self._manager = ocp.CheckpointManager(folder, options=options, item_handlers=handler)
        self._copies = set(filter(self._is_copy, self._manager.all_steps()))

    def _is_copy(self, step: int) -> bool:
        """Whether the user copied it from another number. Any of its files may be missing."""
        try:
            stored = ocp.metadata.get_step_metadata(self._folder / str(step)).custom_metadata
        except ValueError:
            return False
        return (stored or {}).get("step", step) != step

    def latest_step(self) -> int | None:
        return max(set(self._manager.all_steps()) - self._copies, default=None)

    def best_step(self) -> int | None:
        metrics = {step: self._manager.metrics(step) for step in self._manager.all_steps()}
        return self._best(metrics) or self.latest_step()

    def should_preserve(self, checkpoints: Sequence[Any], *, context: Any) -> list[bool]:
        """Orbax asks this before it deletes any."""
        metrics = {checkpoint.step: checkpoint.metrics for checkpoint in checkpoints}
        kept = {max(metrics.keys() - self._copies, default=0), self._best(metrics), *self._copies}
        return [checkpoint.step in kept for checkpoint in checkpoints]

    def _best(self, metrics: dict[int, Any]) -> int | None:
        scored = [
            (_score(own), step) for step, own in metrics.items() if own and step not in self._copies
        ]
        return max(scored)[1] if scored else None

    def save(self, step: int, state: State, score: float | None) -> None:
        metrics = None if score is None else {_SCORE: score}
        hush = _hold_complaints()
        try:
            self._manager.save(
                step,
                args=ocp.args.StandardSave(state._replace(rounded={})),
                metrics=metrics,
                force=True,
                custom_metadata={"format_version": migration.FORMAT_VERSION, "step": step},
            )
        except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError
            warnings.filterwarnings("ignore", "coroutine .* was never awaited")
            raise TargError(
                f"{self._folder}: cannot write the checkpoint of step {step} ({_brief(error)}); "
                "earlier ones are whole, so make room and run the same command again"
            ) from error
        hush.close()  # not after a failure, whose other writes go on failing until the process ends

    def restore(self, step: int | None, like: State) -> State:
        """The state at a step, laid out as `like` is, whatever devices saved it."""

        def read(shapes: State) -> State:
            return self._manager.restore(step, args=ocp.args.StandardRestore(shapes))

        try:
            like, metadata = like._replace(rounded={}), self._manager.metadata(step)
            if metadata.custom_metadata:
                return read(like)
            shardings = jax.tree.map(lambda shape: shape.sharding, like)
            stored = ocp.StandardCheckpointer().metadata(self._folder / str(step) / "default")
            rounded = stored.item_metadata.tree["rounded"]
            return jax.device_put(migration.training_state(like, read, rounded), shardings)
        except (OSError, ValueError) as error:
            raise TargError(f"{self._folder / str(step)}: damaged ({_brief(error)})") from error

    def close(self) -> None:
        self._manager.close()


def _hold_complaints() -> ExitStack:
    """A failed save is raised to us, but each of its other writes would complain too.

    Closing the result undoes this, and lets out whatever was held back.
    """
    hush, hook = ExitStack(), sys.unraisablehook

    def passes(record: logging.LogRecord) -> bool:
        if is_held := bool(record.exc_info or record.name == "asyncio"):
            later.append(functools.partial(logging.getLogger(record.name).handle, record))
        return not is_held and record.msg != _UNSCORED

    later: list[Callable[[], None]] = []
    hush.callback(lambda: [complain() for complain in later])
    hush.callback(setattr, sys, "unraisablehook", hook)
    sys.unraisablehook = lambda error: later.append(functools.partial(hook, error))
    for logger in map(logging.getLogger, ("absl", "asyncio")):
        logger.addFilter(passes)
        hush.callback(logger.removeFilter, passes)
    return hush


def _score(metrics: dict[str, float]) -> float:
    return metrics[_SCORE]


def _brief(error: Exception) -> str:
    return str(error).partition(" [")[0].partition("\n")[0]
