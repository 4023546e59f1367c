"""A trained head, which adds what it has learnt to the search's scores."""

import dataclasses
import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.special

from targ_jax.backend import Backend, Scores
from targ_jax.data.types import Dialogue, Factoid, Knowledge
from targ_jax.encoding.encoder import Encoded
from targ_jax.encoding.packing import Tokens, batches, bucket, buckets, stack
from targ_jax.retrieval.retriever import Found
from targ_jax.selection.candidates import CONTEXT, Candidates
from targ_jax.selection.centroids import with_centroids
from targ_jax.selection.intent import Intent
from targ_jax.selection.queries import Query, batch_features, make_query
from targ_jax.settings import TURNS, ModelSettings

MAX_DOCUMENT_FACTOIDS = 1024  # a longer document is shortlisted to this many


class Verdict(NamedTuple):
    """The findings on one dialogue, the search's or a head's. Turns run from newest to oldest."""

    candidates: np.ndarray  # int[K]: positions in the knowledge
    spans: np.ndarray  # float[K, L]: log-probabilities
    turns: int  # J
    attention: dict[str, np.ndarray]  # float[J, K] for each kind
    confidence: float
    answerable: float  # the same, had the first span no rivals
    seeks: float | None = None
    may_decline: bool = True
    prefix: np.ndarray | None = None


class Experience(NamedTuple):
    """What a head was trained on, in a form that gives none of its text away."""

    forms: tuple[tuple[bool, bool], ...] = ()
    digests: tuple[str, ...] = ()

    @classmethod
    def of(cls, knowledge: Knowledge) -> "Experience":
        forms = {(f.is_of_entity, f.is_clause) for f in knowledge} - {(False, False)}
        return cls(tuple(sorted(forms)), tuple(sorted(set(map(_digest, knowledge)))))

    def covers(self, knowledge: Knowledge) -> np.ndarray:
        """bool[N]: the factoids on which the head can be trusted.

        Those are the ones that it was trained on, and any of a benchmark's form if it was trained
        on that form: what it learns of entities and of clauses carries over to new ones.
        """
        known = set(self.digests)
        return np.array(
            [(f.is_of_entity, f.is_clause) in self.forms or _digest(f) in known for f in knowledge]
        )


def _digest(factoid: Factoid) -> str:
    key = ascii((factoid.topic, factoid.question or factoid.text))
    return hashlib.sha256(key.encode()).hexdigest()[:16]


class Encodings(NamedTuple):
    """Of the candidates' texts."""

    head: np.ndarray  # as the head reads them
    questions: np.ndarray  # of the FAQs' questions as they are, for the classifier of turns


def encode_candidates(
    backend: Backend, candidates: Candidates, settings: ModelSettings
) -> Encodings:
    texts = backend.knowledge_encoder.encode_knowledge(candidates.sequences).vector
    questions = texts[np.unique(candidates.fields[candidates.faq_topics > 0, CONTEXT])]
    head = with_centroids(texts, candidates) if settings.uses_centroids else texts
    return Encodings(head, questions)


class Correction:
    """Encodes the knowledge once, and each turn the first time that it is seen."""

    def __init__(
        self,
        backend: Backend,
        candidates: Candidates,
        settings: ModelSettings,
        trusted: np.ndarray,
        near_miss: float,
        intent: Intent | None,
        search_turns: int = TURNS,
    ) -> None:
        self._backend = backend
        self._candidates = candidates
        self._settings = settings
        self._trusted = trusted
        self._near_miss = near_miss
        self._encodings, questions = encode_candidates(backend, candidates, settings)
        self._intent = intent
        if intent:
            self._intent_weights = intent.solve(questions)
        # Where the search may have to answer alone, it needs all that it can read.
        self._search_turns = search_turns if trusted.all() else TURNS

    def for_search(self, dialogue: Dialogue) -> Dialogue:
        """The head follows the history itself, so the search need not encode all of it again."""
        turns = TURNS if dialogue.where else self._search_turns
        return dataclasses.replace(dialogue, turns=dialogue.turns[-turns:])

    def applies(self, found: Found) -> bool:
        """Whether the search takes the turn to be about factoids that the head is trusted on."""
        trust = np.exp(found.scores[self._trusted[found.reach]]).sum()
        return bool(trust > 0.5) and not found.is_exact

    def query(self, dialogue: Dialogue, found: Found) -> Query:
        limit = MAX_DOCUMENT_FACTOIDS if dialogue.document else self._settings.candidates
        return make_query(self._candidates, dialogue, found, self._settings.history_turns, limit)

    def judge(self, queries: Sequence[Query]) -> list[Verdict]:
        turns = self._encode(queries)
        verdicts = {}
        slots = [bucket(len(query.candidates), self._settings.candidates) for query in queries]
        order = sorted(range(len(queries)), key=slots.__getitem__)
        for group, size in batches(order, self._backend.batch_size):
            scores = self._score([queries[n] for n in group], turns, size, slots[group[-1]])
            for row, n in enumerate(group):
                own = Scores(*(x[row] for x in scores))
                if self._intent:
                    question = turns[queries[n].question].vector
                    own = own._replace(
                        seeks=self._intent.correct(own.seeks, question, self._intent_weights)
                    )
                verdicts[n] = self._verdict(queries[n], own)
        return [verdicts[number] for number in range(len(queries))]

    def warm_up(self, query: Query, at_once: int) -> None:
        self._backend.turn_encoder.warm_up()
        if self._intent:
            self._backend.knowledge_encoder.warm_up()
        longest = min(self._candidates.longest_document, MAX_DOCUMENT_FACTOIDS)
        for size in set(map(self._backend.batch_size, range(1, at_once + 1))):
            for slots in buckets(longest, self._settings.candidates):
                self._score([query], self._encode([query]), size, slots)

    def _encode(self, queries: Sequence[Query]) -> dict[Tokens, Encoded]:
        turns = [turn for query in queries for turn in query.turns]
        questions = [query.question for query in queries] if self._intent else []
        encoded = self._backend.turn_encoder.encode_turns(turns)
        encoded += self._backend.knowledge_encoder.encode_turns(questions)
        return dict(zip(turns + questions, encoded, strict=True))

    def _score(
        self, queries: Sequence[Query], encoded: dict[Tokens, Encoded], size: int, slots: int
    ) -> Scores:
        history, width = self._settings.history_turns, self._encodings.shape[1]
        turns = [[encoded[turn].vector for turn in query.turns] for query in queries]
        factoids = [self._encodings[self._candidates.fields[query.candidates]] for query in queries]
        return self._backend.select(
            stack(turns, (size, history, width), np.float32),
            stack(factoids, (size, slots, 3, width), np.float32),
            batch_features(queries, size, history, slots),
        )

    def _verdict(self, query: Query, scores: Scores) -> Verdict:
        turns, count, settings = len(query.turns), len(query.candidates), self._settings
        attention = dict(
            zip(settings.attentions, scores.attention[:, :turns, :count], strict=False)
        )
        answerable, seeks = 1.0, None
        if settings.detection:
            answerable = seeks = float(scipy.special.expit(scores.seeks))
            # In training, whatever seeks the knowledge finds an answer in it. So the head cannot
            # tell a near miss, and defers to the search where that finds an unusually poor match.
            if query.answerable < self._near_miss:
                answerable *= query.answerable / self._near_miss
        confidence = answerable * float(np.exp(scores.spans.max()))
        first = query.candidates[scores.spans[:count].max(axis=1).argmax()]
        factoid = self._candidates.knowledge[first]
        # The search's confidence was fitted on such knowledge, and agreement only adds to it.
        if first == query.leader and not (factoid.is_of_entity or factoid.is_clause):
            confidence = max(confidence, (1 if seeks is None else seeks) * query.confidence)
        return Verdict(
            *(query.candidates, scores.spans[:count], turns, attention, confidence, answerable),
            seeks=seeks,
            may_decline=settings.detection,
            prefix=scores.prefix[scores.prefix_mask],
        )
