"""From a dialogue to the selector's inputs. Training, evaluation and chat all come this way."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from targ_jax.data.types import Dialogue, Span
from targ_jax.errors import TargError
from targ_jax.features import mentions
from targ_jax.features.catalog import Catalog, Utterance
from targ_jax.features.layout import LAYOUT_FEATURES
from targ_jax.features.overlap import OVERLAP_FEATURES, overlap
from targ_jax.features.tokens import Tokens

TURN_FEATURES = 3
FACTOID_FEATURES = LAYOUT_FEATURES + 2 * mentions.SALIENCE_FEATURES
PAIR_FEATURES = 3 * OVERLAP_FEATURES + mentions.MENTION_FEATURES
NAME_CREDIT = 3 * OVERLAP_FEATURES  # the place of that pair feature
NAME_MEMORY_TURNS = 64


class Features(NamedTuple):
    """What the selector reads besides encodings. Turns run from newest to oldest."""

    turn_mask: Any  # bool[B, J]
    candidate_mask: Any  # bool[B, K]
    follows: Any  # bool[B, K]: the candidate continues the one before, in a document
    faq_topics: Any  # int[B, K]: the same for FAQs of one topic, and 0 for anything else
    turns: Any  # float[B, J, TURN_FEATURES]
    factoids: Any  # float[B, K, FACTOID_FEATURES]
    pairs: Any  # float[B, J, K, PAIR_FEATURES]


class Query(NamedTuple):
    """One dialogue's turns and candidates, with unbatched, unpadded features."""

    turns: list[Tokens]
    candidates: np.ndarray  # int[K]: positions in the knowledge, ascending
    features: Features


# BLAS's threads go on spinning after these small products, and take the model's cores.
@ThreadpoolController().wrap(limits=1, user_api="blas")
def make_query(
    catalog: Catalog, dialogue: Dialogue, turns: int, candidates: int, include: Span | None = None
) -> Query:
    """Shortlists candidates, and compares the newest turns with them.

    Only training passes `include`, a span that must be among the candidates.
    """
    newest_first = dialogue.turns[: -NAME_MEMORY_TURNS - 1 : -1]
    utterances = [catalog.read(turn) for turn in newest_first]
    salience = mentions.salience(utterance.names for utterance in utterances)
    kind_salience = mentions.salience(utterance.kinds for utterance in utterances)
    utterances = utterances[:turns]
    chosen = _shortlist(catalog, dialogue.document, utterances, salience, candidates, include)

    texts, fields = np.unique(catalog.fields[chosen], return_inverse=True)
    overlaps = overlap(
        [utterance.words for utterance in utterances],
        [catalog.words[text] for text in texts],
        catalog.word_vectors,
        catalog.search.rarity,
    )[:, fields.ravel()].reshape(len(utterances), len(chosen), -1)

    names = np.array([catalog.names[index] for index in chosen])
    named = np.zeros((len(utterances), len(chosen), mentions.MENTION_FEATURES))
    for age, utterance in enumerate(utterances):
        for mention in utterance.mentions:
            named[age, names == mention.alias.name] = mentions.mention_features(mention)
    nothing = np.zeros(mentions.SALIENCE_FEATURES)
    salient = [
        [table.get(subjects[index], nothing) for index in chosen]
        for table, subjects in ((salience, catalog.names), (kind_salience, catalog.kinds))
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
    features = Features(
        turn_mask=np.ones(len(utterances), bool),
        candidate_mask=np.ones(len(chosen), bool),
        follows=catalog.follows[chosen] & (np.diff(chosen, prepend=-2) == 1),
        faq_topics=catalog.faq_topics[chosen],
        turns=np.array(kinds, np.float16),
        factoids=np.concatenate([catalog.layout[chosen], *salient], -1, dtype=np.float16),
        pairs=np.concatenate([overlaps, named], -1, dtype=np.float16),
    )
    return Query([utterance.sequence for utterance in utterances], chosen, features)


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
    )
    return Features(*(
        stack([query.features[field] for query in queries], (size, *shape), dtype)
        for field, (shape, dtype) in enumerate(shapes)
    ))  # fmt: skip


def stack(arrays: Sequence[Any], shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """Stacks arrays of uneven shapes, padding each with zeros."""
    result: np.ndarray = np.zeros(shape, dtype)
    for row, array in zip(result, arrays, strict=False):
        row[tuple(map(slice, np.shape(array)))] = array
    return result


def _shortlist(
    catalog: Catalog,
    document: str,
    utterances: Sequence[Utterance],
    salience: Mapping[str, np.ndarray],
    limit: int,
    include: Span | None,
) -> np.ndarray:
    """Everything in reach if that is little; else first the topics in play, then like words."""
    if document and document not in catalog.documents:
        raise TargError(f"the knowledge has no document {document!r}")
    start, stop = catalog.documents.get(document, (0, len(catalog.knowledge)))
    if stop - start <= limit:
        return np.arange(start, stop)

    priority = catalog.search.scores([utterance.words for utterance in utterances[:3]])
    if catalog.documents:  # a document's answer is often beside the clause that matches
        for _ in range(3):
            spread = 0.9 * priority
            priority[1:] = np.maximum(priority[1:], spread[:-1] * catalog.follows[1:])
            priority[:-1] = np.maximum(priority[:-1], spread[1:] * catalog.follows[1:])
    priority[catalog.nameless] += 1
    in_reach = ~catalog.entities
    for name, row in salience.items():
        priority[catalog.named[name]] += 2.5 * row[mentions.RECENT]
        in_reach[catalog.named[name]] = True
    if any(row[mentions.BEST] >= mentions.SURE for row in salience.values()):
        priority[~in_reach] = -np.inf  # one hotel's FAQ does not answer for another
    if include:
        priority[include.start : include.end + 1] = np.inf
    possible = start + np.flatnonzero(priority[start:stop] > -np.inf)
    if len(possible) <= limit:
        return possible
    return np.sort(possible[np.argpartition(-priority[possible], limit)[:limit]])
