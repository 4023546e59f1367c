"""The first half of a reply: whether the turn needs the knowledge, and which passage."""

import collections
import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.special

from targ_jax.data.types import Dialogue, Evidence, Reply, Span, TopicAttention, Turn, span_text
from targ_jax.features.catalog import Catalog
from targ_jax.features.gists import with_gists
from targ_jax.features.packing import bucket, buckets, groups
from targ_jax.features.queries import Query, batch_features, make_query, stack
from targ_jax.features.tokens import MAX_TEXT_TOKENS, Tokens
from targ_jax.inference.backend import Backend, Scores
from targ_jax.settings import IMPOSSIBLE, ModelSettings

NO_ANSWER = "I don't have any information about that."
EVIDENCE_SHOWN = 5
MAX_DOCUMENT_FACTOIDS = 1024  # a longer document is shortlisted to this many
_TOPICS_SHOWN = 6
_TURNS_REMEMBERED = 1 << 15


class Choice(NamedTuple):
    """A reply that still quotes its evidence, and the prefix from which a better is generated."""

    reply: Reply
    prefix: np.ndarray


class Chooser:
    """Encodes the knowledge once, and each turn the first time that it is seen."""

    def __init__(self, backend: Backend, catalog: Catalog, settings: ModelSettings) -> None:
        self._backend = backend
        self._catalog = catalog
        self._settings = settings
        self._encodings = backend.encode_knowledge(catalog.sequences)
        if settings.gists:
            self._encodings = with_gists(self._encodings, catalog)
        self._turns: collections.OrderedDict[Tokens, np.ndarray] = collections.OrderedDict()

    def choose(self, dialogues: Sequence[Dialogue], threshold: float) -> list[Choice]:
        """A turn is answered if its probability of seeking the knowledge reaches `threshold`."""
        queries = [self._query(dialogue) for dialogue in dialogues]
        self._encode_new_turns(queries)
        size, choices = self._backend.batch_size(len(queries)), {}
        order = sorted(range(len(queries)), key=lambda number: self._slots(queries[number]))
        for group in groups(order, size):
            scores = self._score([queries[n] for n in group], size, self._slots(queries[group[-1]]))
            for row, n in enumerate(group):
                own = Scores(*(x[row] for x in scores))
                choices[n] = self._choice(dialogues[n], queries[n], own, threshold)
        return [choices[number] for number in range(len(queries))]

    def warm_up(self) -> Choice:
        """Runs every shape that one dialogue can take, and gives the choice for a made-up one."""
        for length in range(8, MAX_TEXT_TOKENS + 1, 8):
            self._backend.encode_turns([(0,) * length])
        self._backend.encode_turns([(0,) * MAX_TEXT_TOKENS] * self._settings.history_turns)
        dialogue = Dialogue((Turn("user", "Hello"),))
        (choice,) = self.choose([dialogue], threshold=0)
        longest = max((stop - start for start, stop in self._catalog.documents.values()), default=0)
        for slots in buckets(min(longest, MAX_DOCUMENT_FACTOIDS), self._settings.candidates):
            self._score([self._query(dialogue)], self._backend.batch_size(1), slots)
        return choice

    def _query(self, dialogue: Dialogue) -> Query:
        limit = MAX_DOCUMENT_FACTOIDS if dialogue.document else self._settings.candidates
        return make_query(self._catalog, dialogue, self._settings.history_turns, limit)

    def _slots(self, query: Query) -> int:
        return bucket(len(query.candidates), self._settings.candidates)

    def _encode_new_turns(self, queries: Sequence[Query]) -> None:
        while len(self._turns) > _TURNS_REMEMBERED:
            self._turns.popitem(last=False)
        wanted = dict.fromkeys(itertools.chain.from_iterable(query.turns for query in queries))
        if new := [turn for turn in wanted if turn not in self._turns]:
            self._turns.update(zip(new, self._backend.encode_turns(new), strict=True))

    def _score(self, queries: Sequence[Query], size: int, slots: int) -> Scores:
        history, width = self._settings.history_turns, self._encodings.shape[1]
        turns = [[self._turns[turn] for turn in query.turns] for query in queries]
        factoids = [self._encodings[self._catalog.fields[query.candidates]] for query in queries]
        return self._backend.select(
            stack(turns, (size, history, width), np.float32),
            stack(factoids, (size, slots, 3, width), np.float32),
            batch_features(queries, size, history, slots),
        )

    def _choice(self, dialogue: Dialogue, query: Query, scores: Scores, threshold: float) -> Choice:
        evidence = self._evidence(query, scores.spans)
        confidence = float(scipy.special.expit(scores.seeks))
        # Whoever names a document wants an answer from it.
        grounded = bool(dialogue.document) or confidence >= threshold
        text = " ".join(evidence[0].text.split()) if grounded else NO_ANSWER
        reply = Reply(text, grounded, confidence, evidence, self._picture(dialogue, query, scores))
        return Choice(reply, scores.prefix[scores.prefix_mask])

    def _evidence(self, query: Query, spans: np.ndarray) -> tuple[Evidence, ...]:
        knowledge, evidence = self._catalog.knowledge, []
        for place in np.argsort(-spans, axis=None, kind="stable")[:EVIDENCE_SHOWN]:
            slot, extra = np.unravel_index(place, spans.shape)
            # Lower is padding, or a span that leaves its document.
            if spans[slot, extra] > IMPOSSIBLE / 2:
                start = int(query.candidates[slot])
                span, first = Span(start, start + int(extra)), knowledge[start]
                text, probability = span_text(knowledge, span), float(np.exp(spans[slot, extra]))
                evidence.append(Evidence(text, first.topic, first.source, probability, span))
        return tuple(evidence)

    def _picture(self, dialogue: Dialogue, query: Query, scores: Scores) -> TopicAttention:
        leaders: dict[str, int] = {}
        for slot in np.argsort(-scores.spans[: len(query.candidates)].max(axis=1)):
            if len(leaders) < _TOPICS_SHOWN:
                leaders.setdefault(self._catalog.knowledge[query.candidates[slot]].topic, slot)
        weights = scores.attention[:, len(query.turns) - 1 :: -1, list(leaders.values())]
        return TopicAttention(
            turns=dialogue.turns[-len(query.turns) :],
            topics=tuple(leaders),
            weights=dict(zip(self._settings.attentions, weights.tolist(), strict=False)),
        )
