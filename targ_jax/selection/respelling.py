"""Reads a mistyped or misheard word as the word of the knowledge that it most resembles."""

import collections
from collections.abc import Iterable

from rapidfuzz import process
from rapidfuzz.distance import Indel

from targ_jax.encoding.tokens import Tokenizer

_MIN_SIMILARITY = 0.75


class Speller:
    """Leaves alone numbers, codes, and any word that the knowledge or the tokenizer has.

    Changing real words into others that sound alike mends more of a recogniser's errors, but
    spoils turns that were typed. All text here is in the form that `normalise` gives.
    """

    def __init__(self, texts: Iterable[str], tokenizer: Tokenizer) -> None:
        self._uses = collections.Counter(word for text in texts for word in text.split())
        self._commonest_first = [word for word, _ in self._uses.most_common() if word.isalpha()]
        self._tokenizer = tokenizer

    def respell(self, text: str) -> str:
        return " ".join(map(self._word, text.split()))

    def _word(self, word: str) -> str:
        if word in self._uses or not word.isalpha() or self._is_one_token(word):
            return word
        nearest = process.extractOne(
            word,
            self._commonest_first,
            scorer=Indel.normalized_similarity,
            score_cutoff=_MIN_SIMILARITY,
        )
        return nearest[0] if nearest else word

    def _is_one_token(self, word: str) -> bool:
        return len(self._tokenizer.encode([f" {word}"])[0]) == 1
