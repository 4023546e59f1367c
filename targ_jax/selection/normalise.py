"""Reduces text to what typing and speech recognition have in common.

A trained head reads this form, beside the search's score of the text as written.
"""

import itertools
import unicodedata
from collections.abc import Sequence

import regex

_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_ACCENT = regex.compile(r"[\u0300-\u036f]")
_FILLER = regex.compile(r"u+h+m*|u+m+|e+r+m+|a+h+|h+m+|mhm|mmm+")
_SMALL = (
    "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
# "one" on its own is left out: it is more often a pronoun.
_NUMBERS = {word: value for value, word in enumerate(_SMALL.split(), start=2)}
_UNITS = {"one": 1} | {word: value for word, value in _NUMBERS.items() if value < 10}
_ROUND = {word: 10 * tens for tens, word in enumerate(_TENS.split(), start=2)}
_NUMBERS |= _ROUND


def normalise(text: str) -> str:
    """Lower-case words and digits, without accents, punctuation, fillers or stutters."""
    text = _ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold().replace("&", " and ")
    words = [word for word in _WORD.findall(text) if not _FILLER.fullmatch(word)]
    return " ".join(word for word, _ in itertools.groupby(with_digits(words)))


def with_digits(words: Sequence[str]) -> list[str]:
    """Rewrites numbers below a hundred in digits: "thirty", "nine" becomes "39"."""
    result: list[str] = []
    for previous, word in itertools.pairwise(["", *words]):
        if previous in _ROUND and word in _UNITS:
            result[-1] = str(_ROUND[previous] + _UNITS[word])
        else:
            result.append(str(_NUMBERS.get(word, word)))
    return result
