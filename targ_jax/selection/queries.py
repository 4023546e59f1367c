"""From a dialogue to a trained head's inputs. Training, evaluation and chat all come this way."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from targ_jax.data.types import Dialogue, Span
from targ_jax.encoding.packing import stack
from targ_jax.encoding.tokens import Tokens
from targ_jax.retrieval.retriever import Found, one_blas_thread
from targ_jax.selection import mentions
from targ_jax.selection.candidates import Candidates
from targ_jax.selection.layout import LAYOUT_FEATURES
from targ_jax.selection.overlap import OVERLAP_FEATURES, overlap

TURN_FEATURES = 3
FACTOID_FEATURES = LAYOUT_FEATURES + 2 * mentions.SALIENCE_FEATURES
PAIR_FEATURES = 3 * OVERLAP_FEATURES + mentions.MENTION_FEATURES
PRIORS = 2
NAME_MEMORY_TURNS = 64
_FLOOR = -20.0  # of the search's log-probabilities, below which they tell nothing more
_ALWAYS_IN_PLAY = 0.4  # the salience of a topic that needs no naming


class Features(NamedTuple):
    """What the head reads besides encodings. Turns run from newest to oldest."""

    turn_mask: Any  # bool[B, J]
    candidate_mask: Any  # bool[B, K]
    follows: Any  # bool[B, K]: the candidate continues the one before, in a document
    faq_topics: Any  # int[B, K]: the same for FAQs of one topic, and 0 for anything else
    turns: Any  # float[B, J, TURN_FEATURES]
    factoids: Any  # float[B, K, FACTOID_FEATURES]
    pairs: Any  # float[B, J, K, PAIR_FEATURES]
    priors: Any  # float[B, K, PRIORS]: the search's score; whether the newest turn names the entity


class Query(NamedTuple):
    """One dialogue's turns and candidates, with unbatched, unpadded features."""

    turns: list[Tokens]
    question: Tokens  # the newest of them, for the knowledge's encoder
    candidates: np.ndarray  # int[K]: positions in the knowledge, ascending
    features: Features
    answerable: float  # as the search judges
    leader: int  # its first factoid
    confidence: float  # in that one


@one_blas_thread
def make_query(
    candidates: Candidates,
    dialogue: Dialogue,
    found: Found,
    turns: int,
    limit: int,
    include: Span | None = None,
) -> Query:
    """Shortlists candidates, and compares the newest turns with them.

    Only training passes `include`, a span that must be among the candidates.
    """
    newest_first = dialogue.turns[: -NAME_MEMORY_TURNS - 1 : -1]
    utterances = [candidates.read(turn) for turn in newest_first]
    salience = mentions.salience(utterance.names for utterance in utterances)
    kind_salience = mentions.salience(utterance.kinds for utterance in utterances)
    utterances = utterances[:turns]
    chosen = _shortlist(candidates, found, salience, limit, include)

    texts, fields = np.unique(candidates.fields[chosen], return_inverse=True)
    overlaps = overlap(
        [utterance.words for utterance in utterances],
        [candidates.words[text] for text in texts],
        candidates.word_vectors,
        candidates.idf,
    )[:, fields.ravel()].reshape(len(utterances), len(chosen), -1)

    names = np.array([candidates.names[index] for index in chosen])
    named = np.zeros((len(utterances), len(chosen), mentions.MENTION_FEATURES))
    for age, utterance in enumerate(utterances):
        for mention in utterance.mentions:
            named[age, names == mention.alias.name] = mentions.mention_features(mention)
    nothing = np.zeros(mentions.SALIENCE_FEATURES)
    salient = [
        [table.get(subjects[index], nothing) for index in chosen]
        for table, subjects in ((salience, candidates.names), (kind_salience, candidates.kinds))
    ]

    # A system's question mark is trusted; a user's may be lost to a speech recogniser.
    kinds = [
        (
            turn.speaker == "user",
            turn.speaker == "system" and "?" in turn.text,
            len(read.words) / 32,
        )
        for turn, read in zip(newest_first, utterances, strict=False)
    ]
    searched = found.scores[chosen - found.reach.start].clip(min=_FLOOR)
    features = Features(
        turn_mask=np.ones(len(utterances), bool),
        candidate_mask=np.ones(len(chosen), bool),
        follows=candidates.follows[chosen] & (np.diff(chosen, prepend=-2) == 1),
        faq_topics=candidates.faq_topics[chosen],
        turns=np.array(kinds, np.float16),
        factoids=np.concatenate([candidates.layout[chosen], *salient], -1, dtype=np.float16),
        pairs=np.concatenate([overlaps, named], -1, dtype=np.float16),
        priors=np.stack([searched, named[0, :, 0] ** 2 * candidates.entities[chosen]], axis=-1),
    )
    sequences = [utterance.sequence for utterance in utterances]
    leader = found.reach.start + int(found.scores.argmax())
    question = candidates.as_question(dialogue.turns[-1])
    return Query(sequences, question, chosen, features, found.answerable, leader, found.confidence)


def batch_features(queries: Sequence[Query], size: int, turns: int, candidates: int) -> Features:
    """Pads the queries' features into one batch."""
    shapes = Features(
        turn_mask=((turns,), bool),
        candidate_mask=((candidates,), bool),
        follows=((candidates,), bool),
        faq_topics=((candidates,), np.int32),
        turns=((turns, TURN_FEATURES), np.float32),
        factoids=((candidates, FACTOID_FEATURES), np.float32),
        pairs=((turns, candidates, PAIR_FEATURES), np.float32),
        priors=((candidates, PRIORS), np.float32),
    )
    return Features(*(
        stack([query.features[field] for query in queries], (size, *shape), dtype)
        for field, (shape, dtype) in enumerate(shapes)
    ))  # fmt: skip


def _shortlist(
    candidates: Candidates,
    found: Found,
    salience: Mapping[str, np.ndarray],
    limit: int,
    include: Span | None,
) -> np.ndarray:
    """Everything in reach if that is little; else the entities in play, then the search's best."""
    start, stop = found.reach.start, found.reach.stop
    if stop - start <= limit:
        return np.arange(start, stop)

    priority = np.zeros(len(candidates.knowledge))
    priority[found.reach] = 1 / (1 + (found.scores.max() - found.scores) / 8)
    if candidates.follows.any():  # the answer is often beside the clause that matches
        for _ in range(3):
            spread = 0.9 * priority
            priority[1:] = np.maximum(priority[1:], spread[:-1] * candidates.follows[1:])
            priority[:-1] = np.maximum(priority[:-1], spread[1:] * candidates.follows[1:])
    in_play = np.where(candidates.entities, 0, _ALWAYS_IN_PLAY)
    sure = False
    for name, row in salience.items():
        if candidates.entities[candidates.named[name][0]]:
            in_play[candidates.named[name]] = row[mentions.RECENT]
            sure |= row[mentions.BEST] >= mentions.SURE
    priority = _ALWAYS_IN_PLAY * priority + in_play
    if sure and in_play[found.reach].any():
        priority[in_play == 0] = -np.inf  # one hotel's FAQ does not answer for another
    if include:
        priority[include.start : include.end + 1] = np.inf
    possible = start + np.flatnonzero(priority[start:stop] > -np.inf)
    if len(possible) <= limit:
        return possible
    return np.sort(possible[np.argpartition(-priority[possible], limit)[:limit]])
