"""Fits the weights of the search, and writes them into the package."""

import argparse
import copy
import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import scipy.optimize
from jax.flatten_util import ravel_pytree

from benchmarks.own.sets import SMALL, QuestionSet, read_sets
from targ_jax.data.types import Dialogue
from targ_jax.devices import Devices, keep_compilations
from targ_jax.encoding.hub import resolve
from targ_jax.jax_encoder import open_embedder
from targ_jax.retrieval.attention import TRAITS, Matches, Ranking, attend
from targ_jax.retrieval.embedder import Embedder
from targ_jax.retrieval.index import MEASURES
from targ_jax.retrieval.retriever import (
    FITTED,
    SIGNS,
    Comparison,
    Found,
    Retriever,
    Weights,
    rough_scores,
)
from targ_jax.settings import DEFAULT_ENCODER, IMPOSSIBLE, TURNS

_RIVALS = 48  # the factoids that a question's loss is taken over
_RANKING_DECAY, _CONFIDENCE_DECAY = 3e-4, 1e-4
_M = len(MEASURES)
_START = Weights(
    np.zeros(_M),
    Ranking(
        opening=np.zeros(_M),
        following=np.zeros(_M),
        attended=np.zeros(_M),
        carried=np.zeros((2, _M)),
        attention=np.zeros(TRAITS),
        continuity=1.0,
        tokens=0.0,
        opens_page=0.0,
    ),
    np.zeros(len(SIGNS)),
)


class Measured(NamedTuple):
    """A set, compared with its knowledge once."""

    questions: QuestionSet
    retriever: Retriever
    comparisons: list[Comparison]

    @classmethod
    def of(cls, questions: QuestionSet, embedder: Embedder) -> "Measured":
        retriever = Retriever(questions.knowledge, embedder, _START)
        return cls(questions, retriever, list(retriever.compare(questions.dialogues)))

    def restricted(
        self,
        measures: Sequence[str] = MEASURES,
        tokens: bool = True,
        history: bool = True,
        topics: bool = True,
    ) -> "Measured":
        """The same with only some of its evidence. With no topics, all factoids attend alike."""
        kept = np.outer(history | (np.arange(TURNS) == 0), np.isin(MEASURES, measures))[:, None]
        comparisons = [
            one._replace(
                dialogue=one.dialogue if history else Dialogue(one.dialogue.turns[-1:]),
                measures=one.measures * kept,
            )
            for one in self.comparisons
        ]
        retriever = copy.copy(self.retriever)
        retriever.finalists = self.retriever.finalists if tokens else 1  # one has no rival to beat
        if not topics:
            index = retriever.index = copy.copy(retriever.index)
            index.pages = index.sections = np.zeros_like(index.pages)
        return Measured(self.questions, retriever, comparisons)

    def search(self, weights: Weights) -> list[Found]:
        self.retriever.weights = weights
        return list(map(self.retriever.judge, self.comparisons))


def measure_sets(folder: Path, encoder: str) -> tuple[list[Measured], list[Measured]]:
    """The sets in a folder, and the small ones."""
    keep_compilations()
    embedder = open_embedder(resolve(encoder), Devices())
    real, small = ([Measured.of(one, embedder) for one in read_sets(at)] for at in (folder, SMALL))
    return real, small


def fit(real: Sequence[Measured], small: Sequence[Measured]) -> Weights:
    """Each real set counts the same, and the small ones together count as one more."""
    sets = [*real, *small]
    pooled = sum(len(one.comparisons) for one in small)
    shares = [1 / len(one.comparisons) for one in real] + [1 / max(pooled, 1)] * len(small)
    share = np.repeat(shares, [len(one.comparisons) for one in sets])
    share /= share.sum()

    def fit_ranking(score: Callable[..., Any], start: Any, weights: Weights) -> Any:
        rows = [row for one in sets for row in _shortlists(one, weights)]
        matches, right, present = jax.tree.map(lambda *own: np.stack(own), *rows)

        matches = jax.device_put(matches)

        def loss(parameters: Any) -> jax.Array:
            scores = jax.nn.log_softmax(jnp.where(present, score(parameters, matches), IMPOSSIBLE))
            found = jax.nn.logsumexp(jnp.where(right, scores, IMPOSSIBLE), axis=1)
            return -jnp.sum(share * found, where=right.any(axis=1))

        return _minimise(loss, start, _RANKING_DECAY)

    rough = dataclasses.replace(_START, alone=np.full(_M, 3.0))
    alone = fit_ranking(lambda w, matches: matches.measures[:, 0] @ w, _START.alone, rough)
    weights = dataclasses.replace(_START, alone=alone)
    ranking = fit_ranking(lambda w, matches: attend(w, matches)[0], _START.ranking, weights)
    weights = dataclasses.replace(weights, ranking=ranking)

    found = [one.search(weights) for one in sets]
    signs = np.array([each.signs for own in found for each in own])
    hits = np.concatenate([
        one.questions.hits([int(each.scores.argmax()) for each in own])
        for one, own in zip(sets, found, strict=True)
    ])  # fmt: skip
    confidence = _minimise(
        lambda w: share @ optax.sigmoid_binary_cross_entropy(signs @ w, hits),
        _START.confidence,
        _CONFIDENCE_DECAY,
    )
    return dataclasses.replace(weights, confidence=confidence)


def _shortlists(one: Measured, weights: Weights) -> list[tuple[Matches, np.ndarray, np.ndarray]]:
    """For each question, its best rivals, which of them are right, and which are not padding."""
    one.retriever.weights, rows = weights, []
    for comparison, right in zip(one.comparisons, one.questions.right, strict=True):
        matches, measures = one.retriever.matches(comparison), comparison.measures
        rough = rough_scores(measures[0] @ weights.alone, matches.support, matches.turn_mask)
        best = np.resize(np.argsort(-(rough + 100 * right)), _RIVALS)
        matches = matches._replace(
            measures=measures[:, best],
            support=matches.support[:, best],
            tokens=matches.tokens[best],
            opens_page=matches.opens_page[best],
        )
        rows.append((matches, right[best], np.arange(_RIVALS) < len(right)))
    return rows


def _minimise(loss: Callable[[Any], jax.Array], start: Any, decay: float) -> Any:
    origin, unravel = ravel_pytree(jax.tree.map(jnp.float32, start))
    step = jax.jit(
        jax.value_and_grad(lambda x: loss(unravel(x)) + decay * ((x - origin) ** 2).sum())
    )
    result = scipy.optimize.minimize(
        lambda x: [np.float64(part) for part in step(np.float32(x))],
        origin,
        jac=True,
        method="L-BFGS-B",
    )
    return jax.device_get(unravel(jnp.float32(result.x)))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", required=True, type=Path, help="a folder of sets")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    parser.add_argument("--output", type=Path, default=FITTED)
    arguments = parser.parse_args(argv)

    fit(*measure_sets(arguments.sets, arguments.encoder)).write(arguments.output)


if __name__ == "__main__":
    main()
