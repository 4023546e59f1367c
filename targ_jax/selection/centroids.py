"""Reads each FAQ together with the FAQs of other topics on the same matter.

Many hotels say whether they take pets, each in its own words. The mean of their encodings is nearer
to what a user will ask than any one of them, and this needs no training on the domain.
"""

import numpy as np

from targ_jax.selection.candidates import CONTEXT, TEXT, TOPIC, Candidates

_COMPARED = 2048  # FAQs at a time, so that the cost grows no faster than the knowledge
_MIN_COSINE = 0.6
_OWN_WEIGHT = 0.4
_DOUBT = 0.25  # keeps one distant FAQ from counting as much as many close ones


def with_centroids(encodings: np.ndarray, candidates: Candidates) -> np.ndarray:
    """The candidates' encodings, with each question's replaced by its FAQ's centroid."""
    knowledge, faqs = candidates.knowledge, np.flatnonzero(candidates.faq_topics).tolist()
    if not faqs:
        return encodings
    fields = candidates.fields[sorted(faqs, key=lambda index: knowledge[index].topic)]
    result = np.array(encodings)
    result[fields[:, CONTEXT]] = 0
    for group in np.array_split(fields, -(-len(fields) // _COMPARED)):
        own = _unit(encodings[group[:, TEXT]] + encodings[group[:, CONTEXT]])
        cosines = own @ own.T
        cosines *= (cosines > _MIN_COSINE) & (group[:, TOPIC, None] != group[:, TOPIC])
        weights = np.square(np.square(cosines))
        others = weights @ own / (weights.sum(axis=1, keepdims=True) + _DOUBT)
        np.add.at(result, group[:, CONTEXT], _unit(_OWN_WEIGHT * own + others))
    questions = np.unique(fields[:, CONTEXT])
    result[questions] = _unit(result[questions])
    return result


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
