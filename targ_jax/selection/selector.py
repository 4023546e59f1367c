"""The first half of a reply: which passage, and whether it answers the turn."""

import dataclasses
import textwrap
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from targ_jax.data.types import (
    Dialogue,
    Evidence,
    Kind,
    Reply,
    Span,
    TopicAttention,
    Turn,
    span_text,
)
from targ_jax.retrieval.retriever import Found, Retriever, best_of
from targ_jax.selection.correction import Correction, Verdict
from targ_jax.selection.phrases import Phrases
from targ_jax.selection.small_talk import SmallTalk
from targ_jax.settings import IMPOSSIBLE

EVIDENCE_SHOWN = 5
_TOPICS_SHOWN, _TITLE_LETTERS = 6, 100
_CANDIDATES = 128  # of the search's, among which to look for those
_OPTIONS, _CLOSE = 3, 1 / 3  # the most to choose among, and their least odds against the first
_COVERED = 0.85  # a turn so answerable is not told that there is nothing on it


class Choice(NamedTuple):
    """A reply that still quotes its evidence, and the head's prefix for the generator, if any."""

    reply: Reply
    prefix: np.ndarray | None


@dataclasses.dataclass
class Selector:
    """Searches, and lets a trained head correct the search where it knows the knowledge."""

    retriever: Retriever
    correction: Correction | None = None
    small_talk: SmallTalk | None = None
    phrases: Phrases = dataclasses.field(default_factory=Phrases)

    def __post_init__(self) -> None:
        self.knowledge = self.retriever.index.knowledge

    def choose(
        self, dialogues: Sequence[Dialogue], threshold: float, seeking: float | None = None
    ) -> list[Choice]:
        """A turn is answered if its confidence reaches `threshold`.

        With `seeking`, as a benchmark asks, a head's detector decides instead, by that threshold,
        and every turn is either answered or declined.
        """
        judged = self._judge(dialogues, _CANDIDATES, converses=seeking is None)
        return [
            self._choice(dialogue, verdict, courtesy, threshold, seeking)
            for dialogue, (verdict, courtesy) in zip(dialogues, judged, strict=True)
        ]

    def search(self, dialogues: Sequence[Dialogue], count: int) -> list[list[Evidence]]:
        """Each one's likeliest spans, best first."""
        judged = self._judge(dialogues, count, converses=False)
        return [list(self._evidence(verdict, count)) for verdict, _ in judged]

    def warm_up(self, at_once: int) -> Choice:
        """Runs every shape that so many dialogues can take. Gives the choice for a made-up one."""
        dialogues = [Dialogue((Turn("user", "Hello"),))]
        self.retriever.embedder.encoder.warm_up()
        if self.correction:
            found = next(self.retriever.search(dialogues))
            self.correction.warm_up(self.correction.query(dialogues[0], found), at_once)
        return self.choose(dialogues, threshold=0)[0]

    def _judge(
        self, dialogues: Sequence[Dialogue], count: int, converses: bool
    ) -> list[tuple[Verdict, str]]:
        """Each one's verdict, and the kind of small talk that it is, if any."""
        verdicts, queries, courtesies, correction = {}, {}, [], self.correction
        small_talk = self.small_talk if converses else None
        searched = list(map(correction.for_search, dialogues)) if correction else dialogues
        for number, found in enumerate(self.retriever.search(searched)):
            newest = dialogues[number].turns[-1].text
            courtesies.append(small_talk.kind(newest, found) if small_talk else "")
            # A head has never seen its candidates filtered.
            if correction and correction.applies(found) and not dialogues[number].where:
                queries[number] = correction.query(dialogues[number], found)
            else:
                verdicts[number] = _as_verdict(found, count)
        if correction and queries:
            verdicts.update(zip(queries, correction.judge(list(queries.values())), strict=True))
        return [(verdicts[number], courtesy) for number, courtesy in enumerate(courtesies)]

    def _choice(
        self,
        dialogue: Dialogue,
        verdict: Verdict,
        courtesy: str,
        threshold: float,
        seeking: float | None,
    ) -> Choice:
        evidence, confidence = self._evidence(verdict, EVIDENCE_SHOWN), verdict.confidence
        answers = confidence >= threshold
        if seeking is not None and verdict.seeks is not None:
            answers = verdict.seeks >= seeking
        # Whoever names a document wants an answer from it.
        must_answer = bool(dialogue.document) or not verdict.may_decline
        kind: Kind
        # A trained detector knows better, and a threshold of 0 asks for an answer to anything.
        if courtesy and threshold and not must_answer and (verdict.seeks or 0) < 0.5:
            kind, text, confidence = "small_talk", getattr(self.phrases, courtesy), 0.0
        elif evidence and (answers or must_answer):
            kind, text = "answer", self._quotation(evidence[0])
        elif seeking is None and (options := self._options(evidence, verdict, threshold)):
            kind, text = "clarify", self.phrases.offer(options)
        else:
            kind, text = "decline", self.phrases.decline
        picture = self._picture(dialogue, verdict)
        reply = Reply(text, kind == "answer", confidence, evidence, picture, verdict.seeks, kind)
        return Choice(reply, verdict.prefix)

    def _quotation(self, evidence: Evidence) -> str:
        first = self.knowledge[evidence.span.start]
        return (
            evidence.text if first.verbatim or first.headings else " ".join(evidence.text.split())
        )

    def _options(
        self, evidence: Sequence[Evidence], verdict: Verdict, threshold: float
    ) -> list[str]:
        """The titles of close candidates, if it is likely enough that one of them answers.

        On a large site many passages may answer, and share the probability among them.
        """
        close = [e for e in evidence if e.probability >= _CLOSE * evidence[0].probability]
        titles = list(dict.fromkeys(map(self._title, close)))[:_OPTIONS]
        chance = verdict.answerable * sum(one.probability for one in close)
        is_covered = verdict.seeks is None and verdict.answerable >= max(threshold, _COVERED)
        return titles if len(titles) > 1 and (chance >= threshold or is_covered) else []

    def _title(self, evidence: Evidence) -> str:
        """A passage that stands under no heading goes by its first words, not by its file."""
        if evidence.topic == PurePosixPath(self.knowledge[evidence.span.start].document).stem:
            return textwrap.shorten(evidence.text, _TITLE_LETTERS, placeholder=" …")
        return self.retriever.index.titles[evidence.span.start]

    def _evidence(self, verdict: Verdict, count: int) -> tuple[Evidence, ...]:
        spans, evidence = verdict.spans, []
        for place in np.argsort(-spans, axis=None, kind="stable")[:count]:
            slot, extra = np.unravel_index(place, spans.shape)
            if spans[slot, extra] > IMPOSSIBLE / 2:  # or it leaves its document
                start = int(verdict.candidates[slot])
                span, first = Span(start, start + int(extra)), self.knowledge[start]
                text, chance = span_text(self.knowledge, span), float(np.exp(spans[slot, extra]))
                rest = first.id or first.source, first.url, dict(first.metadata), first.question
                evidence.append(Evidence(text, first.topic, first.source, chance, span, *rest))
        return tuple(evidence)

    def _picture(self, dialogue: Dialogue, verdict: Verdict) -> TopicAttention:
        leaders: dict[str, int] = {}
        best = verdict.spans.max(axis=1)
        for slot in np.argsort(-best, kind="stable"):
            if len(leaders) == _TOPICS_SHOWN or best[slot] <= IMPOSSIBLE / 2:
                break
            leaders.setdefault(self.knowledge[verdict.candidates[slot]].subject, slot)
        slots = list(leaders.values())
        weights = {kind: own[::-1, slots].tolist() for kind, own in verdict.attention.items()}
        return TopicAttention(dialogue.turns[-verdict.turns :], tuple(leaders), weights)


def _as_verdict(found: Found, count: int) -> Verdict:
    best = best_of(found.scores, count)
    return Verdict(
        candidates=found.reach.start + best,
        spans=found.scores[best, None],
        turns=len(found.attention),
        attention={"topic": found.attention[:, best]},
        confidence=found.confidence,
        answerable=found.answerable,
    )
