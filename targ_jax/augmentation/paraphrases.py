"""Finds FAQs of other topics that ask the same thing, whose questions serve as paraphrases."""

import collections
import functools
import math
import random
import re

from targ_jax.data.types import Knowledge

_COMPARED = 400  # at most, so that the cost does not grow with the knowledge
_BEST = 4
_MIN_LIKENESS = 0.3
_STEM_LETTERS = 5


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


class Paraphrases:
    """Compares FAQs by the rare words of their questions and answers, names aside."""

    def __init__(self, knowledge: Knowledge, rng: random.Random) -> None:
        self._knowledge = knowledge
        self._rng = rng
        self._faqs = [index for index, factoid in enumerate(knowledge) if factoid.question]
        self._by_topic = collections.defaultdict(list)
        for index in self._faqs:
            self._by_topic[knowledge[index].topic].append(index)
        self._uses = collections.Counter(stem for i in self._faqs for stem in self._stems(i))
        self._vector = functools.cache(self._make_vector)

    def find(self, index: int) -> int | None:
        """An FAQ of another topic, to which this one is the closest that its own topic has."""
        siblings = self._by_topic[self._knowledge[index].topic]
        strangers = set(self._sample(self._faqs)).difference(siblings)
        ranked = sorted((self._likeness(index, other), other) for other in strangers)
        rivals = self._sample(siblings)
        found = [
            other
            for likeness, other in ranked[-_BEST:]
            if likeness >= max(_MIN_LIKENESS, *(self._likeness(rival, other) for rival in rivals))
        ]
        return self._rng.choice(found) if found else None

    def sibling(self, index: int) -> int:
        """Any FAQ of the same topic."""
        return self._rng.choice(self._by_topic[self._knowledge[index].topic])

    def _sample(self, indices: list[int]) -> list[int]:
        return self._rng.sample(indices, min(len(indices), _COMPARED))

    def _likeness(self, first: int, second: int) -> float:
        other = self._vector(second)
        return sum(weight * other.get(stem, 0) for stem, weight in self._vector(first).items())

    def _make_vector(self, index: int) -> dict[str, float]:
        weights = {s: math.log((len(self._faqs) + 1) / self._uses[s]) for s in self._stems(index)}
        length = math.hypot(*weights.values())
        return {stem: weight / length for stem, weight in weights.items()}

    def _stems(self, index: int) -> list[str]:
        faq = self._knowledge[index]
        said, named = (
            {word.removesuffix("s")[:_STEM_LETTERS] for word in words_of(text)}
            for text in (f"{faq.question} {faq.text}", faq.topic)
        )
        return sorted(said - named)
