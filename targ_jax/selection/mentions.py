"""Which names and kinds of topic a dialogue has brought up, how surely and how lately."""

from collections.abc import Iterable, Mapping

import numpy as np

from targ_jax.selection.names import Mention

MENTION_FEATURES = 5
SALIENCE_FEATURES = 6
BEST, RECENT = 0, 1  # the places of two of them
SURE = 0.6
_FADING = np.array([1.0, 0.93, 0.7])


def mention_features(mention: Mention) -> list[float]:
    """What one turn says of one name."""
    length = min(len(mention.alias.letters), 20) / 20
    return [mention.credit, mention.similarity, mention.alias.share, length, mention.outdone]


def salience(turns: Iterable[Mapping[str, float]]) -> dict[str, np.ndarray]:
    """What a dialogue says of each subject, from each turn's credit to it, newest turn first.

    The six figures are its best mention under three rates of forgetting, its nearness, and how
    surely no other subject has come up since, judged strictly and leniently.
    """
    table: dict[str, np.ndarray] = {}
    later: dict[str, float] = {}
    for age, credits in enumerate(turns):
        for subject, credit in credits.items():
            rivals = sum(weight for other, weight in later.items() if other != subject)
            standing = np.array([1 / (1 + age), max(1 - rivals, 0), 1 / (1 + rivals)])
            row = np.concatenate([credit * _FADING**age, credit**2 * standing])
            table[subject] = np.maximum(row, table.get(subject, 0))
        for subject, credit in credits.items():
            later[subject] = max(credit**4, later.get(subject, 0))
    return table
