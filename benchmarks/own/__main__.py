"""Scores the search on real FAQs and help pages, beside plain search.

Whatever is fitted, thresholds included, is fitted without the set that it is scored on.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.own import peers
from benchmarks.own.fit import Measured, fit, measure_sets
from benchmarks.own.sets import QuestionSet, calibration_error
from targ_jax.report.tables import markdown
from targ_jax.retrieval.retriever import Weights
from targ_jax.settings import DEFAULT_ENCODER, DEFAULT_HEAD_ENCODER, DEFAULT_THRESHOLD

_DECLINED = 0.82  # the share for which a peer's threshold is set
Searches = dict[str, dict[str, Any]]  # each one's arguments for `Measured.restricted`
_OF_MEASURES: Searches = {
    "BM25 with topic attention": {"measures": ["words"], "tokens": False},
    "Cosine with topic attention": {"measures": ["text"], "tokens": False},
    "Hybrid with topic attention": {"measures": ["text", "words"], "tokens": False},
}
_OF_HISTORY: Searches = {
    "targ-jax on the last turn": {"history": False},
    "targ-jax without topic attention": {"topics": False},
    "targ-jax": {},
}
# For each set: each question's first factoid, a score for it, and whether it is answered.
Outcome = tuple[np.ndarray, np.ndarray, np.ndarray]


def by_threshold(sets: Sequence[QuestionSet], scores: Sequence[np.ndarray]) -> Iterator[Outcome]:
    """A peer answers where its best score is high enough."""
    best = [own.max(axis=1) for own in scores]
    refusable = [own[~one.answerable] for one, own in zip(sets, best, strict=True)]
    for number, own in enumerate(best):
        others = np.concatenate(refusable[:number] + refusable[number + 1 :])
        yield scores[number].argmax(axis=1), own, own > np.quantile(others, _DECLINED)


def by_weights(one: Measured, weights: Weights) -> Outcome:
    found = one.search(weights)
    chosen, confidences = np.array([(each.scores.argmax(), each.confidence) for each in found]).T
    return chosen.astype(int), confidences, confidences >= DEFAULT_THRESHOLD


def row(name: str, sets: Sequence[QuestionSet], found: Sequence[Outcome], ours: bool) -> list[str]:
    pairs = list(zip(sets, found, strict=True))
    figures = np.array([one.figures(chosen, answers) for one, (chosen, _, answers) in pairs])
    hits = np.concatenate([one.hits(chosen) for one, (chosen, _, _) in pairs])
    error = calibration_error(np.concatenate([own[1] for own in found]), hits) if ours else None
    cells = [*figures.mean(axis=0), error, *figures[:, 0]]
    return [name, *("" if cell is None else f"{cell:.3f}" for cell in cells)]


def peer_rows(sets: Sequence[QuestionSet], encoders: Sequence[str]) -> Iterator[list[str]]:
    scores = {"BM25": [peers.bm25(one) for one in sets]}
    for encoder in dict.fromkeys(encoders):
        vectors = [peers.cosines(one, encoder) for one in sets]
        scores[f"sentence-transformers, {Path(encoder).name}"] = vectors
    scores["Their hybrid"] = list(map(peers.hybrid, scores["BM25"], vectors))
    for name, own in scores.items():
        yield row(name, sets, list(by_threshold(sets, own)), ours=False)


def our_rows(
    real: Sequence[Measured], small: Sequence[Measured], searches: Searches
) -> Iterator[list[str]]:
    for name, limits in searches.items():
        scored, extra = ([one.restricted(**limits) for one in sets] for sets in (real, small))
        found = [
            by_weights(one, fit([other for other in scored if other is not one], extra))
            for one in scored
        ]
        yield row(name, [one.questions for one in real], found, ours=True)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", required=True, type=Path, help="a folder of two sets or more")
    parser.add_argument("--encoder", default=DEFAULT_ENCODER)
    parser.add_argument("--peer_encoder", default=DEFAULT_HEAD_ENCODER, help="besides that one")
    parser.add_argument(
        "--shipped", action="store_true", help="score only the package's weights, fitting nothing"
    )
    parser.add_argument("--history", action="store_true", help="compare only the uses of it")
    arguments = parser.parse_args(argv)

    real, small = measure_sets(arguments.sets, arguments.encoder)
    sets = [one.questions for one in real]
    if arguments.shipped:
        rows = [row("targ-jax", sets, [by_weights(one, Weights.read()) for one in real], True)]
    elif arguments.history:
        rows = list(our_rows(real, small, _OF_HISTORY))
    else:
        encoders = arguments.peer_encoder, arguments.encoder
        rows = [*peer_rows(sets, encoders), *our_rows(real, small, _OF_MEASURES | _OF_HISTORY)]
    header = ["Search", "First", "Answered", "Declined", "Calibration error"]
    print(markdown([*header, *(f"First: {one.name}" for one in sets)], rows))


if __name__ == "__main__":
    main()
