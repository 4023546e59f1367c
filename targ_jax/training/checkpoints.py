"""Orbax checkpoints: the latest, to resume from, and the best on validation."""

import logging
import sys
import warnings
from contextlib import ExitStack

import orbax.checkpoint as ocp
from etils import epath
from orbax.checkpoint import checkpoint_managers

from targ_jax.errors import TargError
from targ_jax.training.updates import State


class Checkpoints:
    """Every host must make the same calls. A checkpoint appears only once it is whole."""

    def __init__(self, folder: epath.Path) -> None:
        self._folder = folder
        best = checkpoint_managers.BestN(
            get_metric_fn=_merit, n=1, keep_checkpoints_without_metrics=False
        )
        options = ocp.CheckpointManagerOptions(
            best_fn=_merit,
            preservation_policy=checkpoint_managers.AnyPreservationPolicy(
                [checkpoint_managers.LatestN(1), best]
            ),
            # A step gives its arrays to the next, and a failed write should stop the run at once.
            enable_async_checkpointing=False,
            cleanup_tmp_directories=True,
        )
        self._manager = ocp.CheckpointManager(folder, options=options)

    def latest_step(self) -> int | None:
        return self._manager.latest_step()

    def best_step(self) -> int | None:
        return self._manager.best_step()

    def save(self, step: int, state: State, merit: float | None) -> None:
        metrics = None if merit is None else {"merit": merit}
        hush = _hush_abandoned_writes()
        try:
            self._manager.save(step, args=ocp.args.StandardSave(state), metrics=metrics, force=True)
        except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError
            warnings.filterwarnings("ignore", "coroutine .* was never awaited")
            raise TargError(
                f"{self._folder}: cannot write the checkpoint of step {step} ({_gist(error)}); "
                "earlier ones are whole, so make room and run the same command again"
            ) from error
        hush.close()  # not after a failure, whose other writes go on failing until the process ends

    def restore(self, step: int | None, like: State) -> State:
        """The state at a step, laid out as `like` is, whatever devices saved it."""
        try:
            return self._manager.restore(step, args=ocp.args.StandardRestore(like))
        except (OSError, ValueError) as error:
            raise TargError(f"{self._folder / str(step)}: damaged ({_gist(error)})") from error

    def close(self) -> None:
        self._manager.close()


def _hush_abandoned_writes() -> ExitStack:
    """A failed save is raised to us, but each of its other writes would complain too.

    Closing the result undoes this.
    """

    def is_news(record: logging.LogRecord) -> bool:
        failed = record.exc_info or record.name == "asyncio"
        return not failed and "`tracked_metric`" not in str(record.msg)  # a save without a merit

    hush = ExitStack()
    hush.callback(setattr, sys, "unraisablehook", sys.unraisablehook)
    sys.unraisablehook = lambda _: None
    for logger in map(logging.getLogger, ("absl", "asyncio")):
        logger.addFilter(is_news)
        hush.callback(logger.removeFilter, is_news)
    return hush


def _merit(metrics: dict[str, float]) -> float:
    return metrics["merit"]


def _gist(error: Exception) -> str:
    return str(error).partition(" [")[0].partition("\n")[0]
