"""The training loop: steps, logs, validation, checkpoints, and a clean stop when asked."""

import dataclasses
import math
import time
from collections.abc import Sequence

import jax
import numpy as np
from ml_collections import ConfigDict
from tqdm import tqdm

from targ_jax.devices import is_leader
from targ_jax.errors import Interrupted, TargError
from targ_jax.training.checkpoints import Checkpoints
from targ_jax.training.plan import Batcher, Step
from targ_jax.training.run_folder import MetricsLog
from targ_jax.training.stopping import Stop
from targ_jax.training.updates import State, Tally, Updater
from targ_jax.training.validation import Validator, selection_score


@dataclasses.dataclass
class Window:
    """What has happened since the last log line. Its arrays may still be being computed."""

    tallies: list[Tally] = dataclasses.field(default_factory=list)
    gradient_norms: list[jax.Array] = dataclasses.field(default_factory=list)
    started: float = dataclasses.field(default_factory=time.perf_counter)
    input_wait_seconds: float = 0.0
    compile_seconds: float = 0.0


@dataclasses.dataclass
class Trainer:
    """Takes a state through the planned steps."""

    config: ConfigDict
    updater: Updater
    batcher: Batcher
    steps: Sequence[Step]
    validation: Sequence[Step]  # for the losses
    validator: Validator  # for the accuracies
    encodings: jax.Array | None  # of the candidates, then any turns; None if steps make their own

    def train(self, state: State, checkpoints: Checkpoints, log: MetricsLog, stop: Stop) -> State:
        """Raises `Interrupted`, after saving, if it is asked to stop."""
        runtime, done, window = self.config.runtime, int(state.step), Window()
        bar = tqdm(desc="Training", initial=done, total=len(self.steps), disable=not is_leader())
        with bar:
            for number, step in enumerate(self.steps[done:], start=done + 1):
                state = self._advance(state, step, number, window)
                bar.update()
                saves = step.ends_epoch or number % runtime.checkpoint_every_steps == 0
                logs = saves or number % runtime.log_every_steps == 0
                stops = stop.is_agreed(may_wait=logs)
                if logs or stops:
                    figures = self._summarise(window, number)
                    log.add({"step": number, "split": "train", **figures})
                    bar.set_postfix(loss=figures["loss"])
                    if saves or stops:
                        score = self._validate(state, number, log) if step.ends_epoch else None
                        log.flush()
                        checkpoints.save(number, state, score)
                    window = Window()
                if stops:
                    raise Interrupted(f"saved step {number}; run the same command to resume")
        return state

    def _advance(self, state: State, step: Step, number: int, window: Window) -> State:
        """Builds a batch while the devices work on the last, and stays just one step ahead."""
        started = time.perf_counter()
        batch = self.batcher.batch(step, number, with_knowledge=self.encodings is None)
        if state.step.is_ready():  # type: ignore[attr-defined]
            window.input_wait_seconds += time.perf_counter() - started
        state.step.block_until_ready()
        started = time.perf_counter()
        state, tally, norm = self.updater.update(state, batch, self.encodings)
        window.compile_seconds += time.perf_counter() - started
        window.tallies.append(tally)
        window.gradient_norms.append(norm)
        return state

    def _summarise(self, window: Window, number: int) -> dict[str, float]:
        tally, norms = _total(window.tallies), jax.device_get(window.gradient_norms)
        figures = self.updater.means(tally)
        figures["gradient_norm"] = float(np.mean(norms))
        if not all(map(math.isfinite, figures.values())):
            raise TargError(
                f"the loss or its gradient was not finite by step {number}; the last checkpoint "
                "is whole. Lower the learning rates, or try --config.runtime.dtype=float32"
            )
        seconds = time.perf_counter() - window.started - window.compile_seconds
        return figures | {
            "learning_rate": float(self.updater.schedules["head"](number - 1)),
            "examples_per_second": float(tally.counts["examples"]) / seconds,
            "input_wait_seconds": window.input_wait_seconds,
            "compile_seconds": window.compile_seconds,
        }

    def _validate(self, state: State, number: int, log: MetricsLog) -> float:
        """Gives the score by which the best checkpoint is chosen.

        Selection counts by accuracy, which goes on rising after its loss has turned. Generation
        counts by the mean probability of a phrase, and as nothing before it has been trained.
        """
        if not self.validation:
            return number
        tallies = []
        for step in self.validation:
            step = step._replace(generates=self.steps[number - 1].generates)
            batch = self.batcher.batch(step, 0, with_knowledge=self.encodings is None)
            tallies.append(jax.device_get(self.updater.measure(state, batch, self.encodings)))
        figures = self.updater.means(_total(tallies))
        figures |= self.validator.accuracies(self.updater.fetch(state))
        log.add({"step": number, "split": "validation", **figures})
        generation = 2 - figures["phrase_loss"] if "phrase_loss" in figures else 0
        weight = self.config.train.selection_weight
        return weight * selection_score(figures) + (1 - weight) * generation


def _total(tallies: Sequence[Tally]) -> Tally:
    return jax.tree.map(lambda *values: float(np.sum(values)), *jax.device_get(tallies))
