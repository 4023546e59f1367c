"""The paper's topic attention, with so few weights that one set of them suits any knowledge.

A turn's topic t_u is its distribution over the knowledge's topics, and a factoid's t_k picks out
its own. So their product, equation (2), is the probability that the turn was about that topic.

J turns, newest first; N factoids; M measures. NumPy runs this, and JAX fits it.
"""

from typing import Any, NamedTuple

import numpy as np

from targ_jax.settings import IMPOSSIBLE

TRAITS = 5


class Ranking(NamedTuple):
    """The weights of a factoid's score."""

    opening: Any  # float[M]: of the measures of a dialogue's first turn
    following: Any  # float[M]: of the newest turn, if it is a later one
    attended: Any  # float[M]: of an earlier turn, as far as it is attended to
    carried: Any  # float[2, M]: of the two turns before the newest, whatever their topic
    attention: Any  # float[TRAITS]: of the logit with which a turn is attended to
    continuity: Any  # of how well the turns support the factoid's topic
    tokens: Any
    opens_page: Any


class Matches(NamedTuple):
    """What a dialogue and the factoids have in common. All may have leading batch axes."""

    measures: Any  # float[J, N, M]
    support: Any  # float[J, N]: from `topic_support`
    turn_mask: Any  # bool[J]
    traits: Any  # float[J, TRAITS]: from `turn_traits`
    tokens: Any  # float[N]: how well the newest turn's tokens match
    opens_page: Any  # bool[N]


def log_softmax(scores: np.ndarray) -> np.ndarray:
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def turn_traits(likeness: np.ndarray, is_reply: np.ndarray, length: int) -> np.ndarray:
    """What makes a turn worth attending to, from its likeness to the newest and its speaker [J].

    `length` is the newest turn's, in words: a short one leans on the others.
    """
    age = np.arange(len(likeness))
    traits = np.stack(np.broadcast_arrays(1, age - 1, is_reply, likeness, np.log1p(length)), axis=1)
    return (traits * (age > 0)[:, None]).astype(np.float32)


def topic_support(scores: np.ndarray, groupings: list[np.ndarray]) -> np.ndarray:
    """How much likelier than chance each turn makes each factoid's topic, as a logarithm [J, N].

    Takes each turn's own scores [J, N]. The newest turn's support is 0: it may raise any topic.
    """
    ratios = np.zeros_like(scores)
    ratios[0] = 1
    for topics in groupings:
        share = np.count_nonzero(np.bincount(topics)) / len(groupings)
        for row, own in zip(ratios[1:], np.exp(log_softmax(scores[1:])), strict=True):
            row += share * np.bincount(topics, own)[topics]
    return np.log(ratios + 1e-6)


def attend(weights: Ranking, matches: Matches) -> tuple[Any, Any]:
    """Scores [N], and each factoid's attention to the turns [J, N].

    A factoid on an earlier turn's topic attends to that turn, and gains from it. Any other attends
    to the newest turn, and loses only so much that a clear new question outweighs it.
    """
    measures, mask = matches.measures, matches.turn_mask
    xp = measures.__array_namespace__()
    prior = xp.where(mask, matches.traits @ weights.attention, IMPOSSIBLE)
    prior = xp.exp(prior) / xp.exp(prior).sum(-1, keepdims=True)
    claims = prior[..., None] * xp.exp(matches.support)
    attention = claims / claims.sum(-2, keepdims=True)

    newest = xp.where(mask[..., 1:2], weights.following, weights.opening)
    scores = (measures[..., 0, :, :] @ newest[..., None])[..., 0]
    scores += (attention * (measures @ weights.attended))[..., 1:, :].sum(-2)  # equation (5)
    scores += (measures[..., 1:3, :, :] @ weights.carried[..., None])[..., 0].sum(-2)
    scores += weights.continuity * xp.log(claims.sum(-2))
    scores += weights.tokens * matches.tokens + weights.opens_page * matches.opens_page
    return scores, attention
