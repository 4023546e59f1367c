"""Selects for the validation turns as `predict` does, with no label in reach."""

import dataclasses
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from ml_collections import ConfigDict

from targ_jax.data.types import Example
from targ_jax.devices import Devices
from targ_jax.evaluation.headline import is_right
from targ_jax.jax_backend import JaxBackend
from targ_jax.model.targ import TargModel
from targ_jax.retrieval.retriever import Retriever
from targ_jax.selection.candidates import Candidates
from targ_jax.selection.correction import Correction
from targ_jax.selection.intent import Intent
from targ_jax.selection.selector import Selector

_HARDEST = 0.05


@dataclasses.dataclass
class Validator:
    examples: Sequence[Example]
    retriever: Retriever
    candidates: Candidates
    devices: Devices
    reply: ConfigDict
    intent: Intent | None

    def accuracies(self, model: TargModel | None, as_users_ask: bool = False) -> dict[str, float]:
        """Of a model whose parameters are on the host, or of the search alone."""
        correction, knowledge = None, self.candidates.knowledge
        if model:
            backend = JaxBackend(model.without_generator(), self.devices)
            settings, trusted = model.head.ensemble.settings, np.ones(len(knowledge), bool)
            near_miss = self.near_miss() if as_users_ask else 0
            correction = Correction(
                backend, self.candidates, settings, trusted, near_miss, self.intent
            )
        choices = Selector(self.retriever, correction).choose(
            [example.dialogue for example in self.examples],
            self.reply.detection_threshold,
            None if as_users_ask else self.reply.seeking_threshold,
        )
        pairs = [(e.label, c.reply) for e, c in zip(self.examples, choices, strict=True) if e.label]
        hits = [is_right(knowledge, r.evidence[0].span, own.span) for own, r in pairs if own.span]
        return {
            "span_accuracy": fmean(hits or [0]),
            "detection_accuracy": fmean(own.seeks_knowledge == r.grounded for own, r in pairs),
        }

    def near_miss(self) -> float:
        """How answerable the search finds all but the hardest real questions; a half at most."""
        asked = [e.dialogue for e in self.examples if e.label and e.label.seeks_knowledge]
        found = [one.answerable for one in self.retriever.search(asked)]
        return min(float(np.quantile(found or [1], _HARDEST)), 0.5)

    def favours(self, model: TargModel) -> bool:
        """Whether the head has been shown to do better than the search alone."""
        if not self.examples:  # made-up dialogues teach only how to follow entities
            return bool(self.candidates.entities.any())
        trained, untrained = (self.accuracies(one, as_users_ask=True) for one in (model, None))
        ranks_as_well = trained["span_accuracy"] >= untrained["span_accuracy"]
        return ranks_as_well and selection_score(trained) > selection_score(untrained)


def selection_score(accuracies: dict[str, float]) -> float:
    return accuracies["span_accuracy"] * accuracies["detection_accuracy"]
