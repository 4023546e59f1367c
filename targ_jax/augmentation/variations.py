"""Varies real training dialogues, so that a few hundred teach more than their own questions."""

import dataclasses
import random
import re
from collections.abc import Iterator, Sequence

from targ_jax.augmentation.synthetic import Synthesiser
from targ_jax.data.types import Dialogue, Example, Factoid, Knowledge, Label, Span, Turn

_SHARE_CUT = 0.3
_SHARE_JOINED = 0.5
_RECENT_TURNS = 6
_SENTENCE = re.compile(r"\w[^.?!]*[.?!]*")


class Augmenter:
    """Asks other FAQs in the place of real questions, and cuts some histories short."""

    def __init__(
        self,
        knowledge: Knowledge,
        examples: Sequence[Example],
        synthesiser: Synthesiser,
        rng: random.Random,
    ) -> None:
        self._knowledge = knowledge
        self._synthesiser = synthesiser
        self._rng = rng
        self._other_sentences = [
            sentence
            for example in examples
            if example.label and not example.label.seeks_knowledge
            for sentence in _SENTENCE.findall(example.dialogue.turns[-1].text)
        ]

    def vary(self, examples: Sequence[Example]) -> Iterator[Example]:
        """Each example, and after one that an FAQ answers, another with the same history."""
        for example in examples:
            yield self._cut(example)
            if example.label and example.label.span and self._faq(example):
                yield self._cut(self._asked_anew(example.dialogue, example.label.span.start))

    def _asked_anew(self, dialogue: Dialogue, index: int) -> Example:
        history, rng = dialogue.turns[:-1], self._rng
        in_play = _brought_up(self._knowledge[index], history[-_RECENT_TURNS:])
        index, question = self._synthesiser.ask_about_topic(index, must_name=not in_play)
        parts = [question]
        # So that the words of a booking are not learnt as a sign that no FAQ is wanted.
        if self._other_sentences and rng.random() < _SHARE_JOINED:
            parts.insert(rng.choice([0, 0, 1]), rng.choice(self._other_sentences))
        span, turns = Span(index, index), (*history, Turn("user", " ".join(parts)))
        return Example("", Dialogue(turns), Label(True, span, history=(span,)))

    def _cut(self, example: Example) -> Example:
        """Sometimes keeps only the newest turns, where they are enough."""
        turns, faq = example.dialogue.turns[-self._rng.choice([1, 2, 2, 3]) :], self._faq(example)
        seeks = not example.label or example.label.seeks_knowledge
        enough = _brought_up(faq, turns) if faq else not seeks
        if not enough or self._rng.random() > _SHARE_CUT:
            return example
        dialogue = dataclasses.replace(example.dialogue, turns=turns)
        return dataclasses.replace(example, dialogue=dialogue)

    def _faq(self, example: Example) -> Factoid | None:
        span = example.label and example.label.span
        return faq if span and (faq := self._knowledge[span.start]).question else None


def _brought_up(faq: Factoid, turns: Sequence[Turn]) -> bool:
    subject = (faq.name or faq.kind).casefold().removeprefix("the ")
    return any(subject in turn.text.casefold() for turn in turns)
