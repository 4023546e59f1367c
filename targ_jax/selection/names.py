"""Finds the names of topics in a turn, even misspelt, shortened or split into other words."""

import collections
import functools
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Indel

MAX_NAME_WORDS = 8
_MIN_SIMILARITY = 0.8
_NEAR = 1.99 - 1 / _MIN_SIMILARITY  # no pair of less Indel similarity can reach it
_MIN_SHARE = 0.3
_COMMON_DISCOUNT = 0.6
_ALIASES_COMPARED = 96
# A name is hidden behind "it" only if this much of it is there, and in this many letters.
_HIDDEN_SHARE = 0.6
_HIDDEN_LETTERS = 4


class Alias(NamedTuple):
    """A run of a name's words, and the share of the name's distinctiveness that they carry."""

    name: str
    words: str
    share: float
    letters: str
    dull_letters: str  # of its words but the rarest

    @property
    def stands_for_name(self) -> bool:
        return self.share >= _HIDDEN_SHARE and len(self.letters) >= _HIDDEN_LETTERS


class Mention(NamedTuple):
    """Words `start` up to `stop` of a turn, which resemble an alias."""

    alias: Alias
    similarity: float
    start: int
    stop: int
    outdone: bool = False  # another name explains the same words better

    @property
    def strength(self) -> float:
        """From 0 to 1, for the whole name spelt right."""
        return self.similarity**3 * math.sqrt(self.alias.share)

    @property
    def weight(self) -> float:
        """Grows with length, so that "pizza hut fen ditton" outdoes "pizza hut"."""
        return self.strength * len(self.alias.letters) ** 0.25

    @property
    def credit(self) -> float:
        """Its strength, less if it is outdone or short enough to be an ordinary word."""
        return self.strength * min(len(self.alias.letters) / 6, 1) * (0.5 if self.outdone else 1)


class NameMatcher:
    """An index of names. All text here is in the form that `normalise` gives."""

    def __init__(self, vocabularies: Mapping[str, set[str]], common: set[str]) -> None:
        """Takes each name with the words of its factoids, and the language's commonest words.

        Both tell "acorn" from "hotel", and a misspelt name from a word that only resembles one.
        """
        users = collections.defaultdict(set)
        for name, words in vocabularies.items():
            for word in words:
                users[word].add(name)
        self._ordinary = common | {word for word, names in users.items() if len(names) > 1}
        self._aliases_of = {
            name: list(_aliases(name, users, len(vocabularies), common)) for name in vocabularies
        }
        self._aliases = list(itertools.chain.from_iterable(self._aliases_of.values()))
        trigrams = [_trigrams(alias.letters) for alias in self._aliases]
        postings = collections.defaultdict(list)
        for number, own in enumerate(trigrams):
            for trigram in own:
                postings[trigram].append(number)
        self._postings = {trigram: np.array(numbers) for trigram, numbers in postings.items()}
        self._trigram_counts = np.array([len(own) for own in trigrams])

    def find(self, words: Sequence[str]) -> list[Mention]:
        """The best mention of each name that the words may hold, weightiest first."""
        aliases = self._likely_aliases("".join(words))
        if not aliases:
            return []
        windows = _runs(len(words))
        spelt = ["".join(words[start:stop]) for start, stop in windows]
        letters = [alias.letters for alias in aliases]
        near = process.cdist(letters, spelt, scorer=Indel.normalized_similarity, score_cutoff=_NEAR)
        found = []
        for row, column in np.argwhere(near).tolist():
            alias, (start, stop) = aliases[row], windows[column]
            ordinary = self._ordinary.issuperset(words[start:stop])
            similarity = _similarity(alias, spelt[column], ordinary, single=stop == start + 1)
            if similarity >= _MIN_SIMILARITY:
                found.append(Mention(alias, similarity, start, stop))
        best: dict[str, Mention] = {}
        for mention in sorted(found, key=lambda mention: -mention.weight):
            if mention.alias.name not in best:
                outdone = any(
                    _overlap(other, mention) and other.weight > mention.weight
                    for other in best.values()
                )
                best[mention.alias.name] = mention._replace(outdone=outdone)
        return list(best.values())

    def hide_own_name(self, text: str, name: str) -> str:
        """A factoid's text with "it" for its topic's name."""
        padded = f" {text} "
        for alias in self._aliases_of.get(name, ()):
            if alias.stands_for_name and alias.words in padded:
                padded = padded.replace(f" the {alias.words} ", " it ")
                padded = padded.replace(f" {alias.words} ", " it ")
        return padded.strip()

    def _likely_aliases(self, letters: str) -> list[Alias]:
        hits = [self._postings[key] for key in _trigrams(letters) if key in self._postings]
        if not hits:
            return []
        numbers, counts = np.unique(np.concatenate(hits), return_counts=True)
        coverage = counts / self._trigram_counts[numbers]
        best = np.argsort(-coverage, kind="stable")[:_ALIASES_COMPARED]
        return [self._aliases[number] for number in numbers[best[coverage[best] >= 0.3]]]


def hide_names(words: Sequence[str], mentions: Sequence[Mention]) -> str:
    """A turn with "it" for each sure name, so that questions match by what they ask."""
    result = list(words)
    hidden: list[Mention] = []
    for mention in mentions:
        sure = mention.similarity >= 0.85 and mention.alias.stands_for_name
        if sure and not any(_overlap(mention, other) for other in hidden):
            hidden.append(mention)
            start = mention.start - (mention.start > 0 and result[mention.start - 1] == "the")
            result[start : mention.stop] = ["it"] + [""] * (mention.stop - start - 1)
    return " ".join(filter(None, result))


def _aliases(
    name: str, users: Mapping[str, set[str]], name_count: int, common: set[str]
) -> Iterator[Alias]:
    """Yields the longest first. Part of a name counts for less if it is often said otherwise."""
    words = name.split()[:MAX_NAME_WORDS]
    weights = [math.log((name_count + 1) / (len(users[word]) + 0.5)) for word in words]
    for start, stop in sorted(_runs(len(words)), key=lambda run: run[0] - run[1]):
        share = sum(weights[start:stop]) / sum(weights)
        if _MIN_SHARE <= share < 1:
            share /= math.sqrt(len(set.intersection(*(users[word] for word in words[start:stop]))))
        if share >= _MIN_SHARE:
            if stop - start < len(words) and common.issuperset(words[start:stop]):
                share *= _COMMON_DISCOUNT
            rarest = max(range(start, stop), key=weights.__getitem__)
            dull = "".join(words[start:rarest] + words[rarest + 1 : stop])
            yield Alias(name, " ".join(words[start:stop]), share, "".join(words[start:stop]), dull)


def _similarity(alias: Alias, spelt: str, ordinary: bool, single: bool) -> float:
    """Up to 1, for letters that may spell `ordinary` words, or a `single` one.

    Dull words excuse fewer slips than the telling one does, above all among ordinary words.
    """
    slips = Indel.distance(alias.letters, spelt)
    # "restaurant" is no misspelling of "j restaurant", nor "cost to" of "cotto".
    must_be_exact = ordinary and (single or not alias.dull_letters)
    if (slips and must_be_exact) or slips >= Indel.distance(alias.dull_letters, spelt):
        return 0
    return 1 - slips / (
        2 * len(alias.letters) - (1.5 if ordinary else 0.5) * len(alias.dull_letters)
    )


@functools.cache
def _runs(count: int) -> list[tuple[int, int]]:
    pairs = itertools.combinations(range(count + 1), 2)
    return [(start, stop) for start, stop in pairs if stop - start <= MAX_NAME_WORDS]


def _trigrams(letters: str) -> set[str]:
    return {letters[start : start + 3] for start in range(len(letters) - 2)}


def _overlap(first: Mention, second: Mention) -> bool:
    return first.start < second.stop and second.start < first.stop
