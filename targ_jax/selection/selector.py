"""The first half of a reply: which passage, and whether it answers the turn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from targ_jax.data.types import Dialogue, Evidence, Reply, Span, TopicAttention, Turn, span_text
from targ_jax.retrieval.retriever import Found, Retriever, best_of
from targ_jax.selection.correction import Correction, Verdict
from targ_jax.settings import IMPOSSIBLE

NO_ANSWER = "I don't have any information about that."
EVIDENCE_SHOWN = 5
_TOPICS_SHOWN = 6
_CANDIDATES = 128  # of the search's, among which to look for those


class Choice(NamedTuple):
    """A reply that still quotes its evidence, and the head's prefix for the generator, if any."""

    reply: Reply
    prefix: np.ndarray | None


class Selector:
    """Searches, and lets a trained head correct the search where it knows the knowledge."""

    def __init__(self, retriever: Retriever, correction: Correction | None = None) -> None:
        self.retriever = retriever
        self.correction = correction
        self._knowledge = retriever.index.knowledge

    def choose(
        self, dialogues: Sequence[Dialogue], threshold: float, seeking: float | None = None
    ) -> list[Choice]:
        """A turn is answered if its confidence reaches `threshold`.

        With `seeking`, a head's detector decides instead, by that threshold.
        """
        verdicts, queries, correction = {}, {}, self.correction
        for number, found in enumerate(self.retriever.search(dialogues)):
            if correction and correction.applies(found):
                queries[number] = correction.query(dialogues[number], found)
            else:
                verdicts[number] = _as_verdict(found)
        if correction and queries:
            verdicts.update(zip(queries, correction.judge(list(queries.values())), strict=True))
        return [
            self._choice(dialogue, verdicts[number], threshold, seeking)
            for number, dialogue in enumerate(dialogues)
        ]

    def warm_up(self) -> Choice:
        """Runs every shape that one dialogue can take, and gives the choice for a made-up one."""
        dialogues = [Dialogue((Turn("user", "Hello"),))]
        self.retriever.embedder.encoder.warm_up()
        if self.correction:
            found = next(self.retriever.search(dialogues))
            self.correction.warm_up(self.correction.query(dialogues[0], found))
        return self.choose(dialogues, threshold=0)[0]

    def _choice(
        self, dialogue: Dialogue, verdict: Verdict, threshold: float, seeking: float | None
    ) -> Choice:
        evidence, grounded = self._evidence(verdict), verdict.confidence >= threshold
        if seeking is not None and verdict.seeks is not None:
            grounded = verdict.seeks >= seeking
        # Whoever names a document wants an answer from it.
        grounded = grounded or bool(dialogue.document) or not verdict.may_decline
        text = evidence[0].text if grounded else NO_ANSWER
        first = self._knowledge[evidence[0].span.start]
        if not (first.verbatim or first.headings):
            text = " ".join(text.split())
        picture = self._picture(dialogue, verdict)
        reply = Reply(text, grounded, verdict.confidence, evidence, picture, verdict.seeks)
        return Choice(reply, verdict.prefix)

    def _evidence(self, verdict: Verdict) -> tuple[Evidence, ...]:
        spans, evidence = verdict.spans, []
        for place in np.argsort(-spans, axis=None, kind="stable")[:EVIDENCE_SHOWN]:
            slot, extra = np.unravel_index(place, spans.shape)
            if spans[slot, extra] > IMPOSSIBLE / 2:  # or it leaves its document
                start = int(verdict.candidates[slot])
                span, first = Span(start, start + int(extra)), self._knowledge[start]
                text, chance = span_text(self._knowledge, span), float(np.exp(spans[slot, extra]))
                name = first.id or first.source
                evidence.append(Evidence(text, first.topic, first.source, chance, span, name))
        return tuple(evidence)

    def _picture(self, dialogue: Dialogue, verdict: Verdict) -> TopicAttention:
        leaders: dict[str, int] = {}
        for slot in np.argsort(-verdict.spans.max(axis=1), kind="stable"):
            leaders.setdefault(self._knowledge[verdict.candidates[slot]].subject, slot)
            if len(leaders) == _TOPICS_SHOWN:
                break
        slots = list(leaders.values())
        weights = {kind: own[::-1, slots].tolist() for kind, own in verdict.attention.items()}
        return TopicAttention(dialogue.turns[-verdict.turns :], tuple(leaders), weights)


def _as_verdict(found: Found) -> Verdict:
    best = best_of(found.scores, _CANDIDATES)
    return Verdict(
        candidates=found.reach.start + best,
        spans=found.scores[best, None],
        turns=len(found.attention),
        attention={"topic": found.attention[:, best]},
        confidence=found.confidence,
    )
