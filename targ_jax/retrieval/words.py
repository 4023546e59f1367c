"""The terms of a text, in any language, and their BM25 scores."""

import functools
import itertools
import logging
import sys
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import regex

STEM_LETTERS = 5

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]"
_PART = rf"(?:{_LETTER}|\d)+"
_WORD = regex.compile(
    rf"(?V1)[{_UNSPACED}]+|\p{{Sc}}?{_PART}(?:[-_.:/]{_PART})*(?:\+\+|[+#%\p{{Sc}}])?"
)
_PIECE = regex.compile(rf"(?V1){_LETTER}+(?:\+\+|[+#])?|\d+")
_GROUPING = regex.compile(r"(?<=\d)[,.' ](?=\d{3}\b)")  # as in 1,000 and 1.000
_SIGN_APART = regex.compile(r"(?<=\d) (?=[%\p{Sc}](?!\d))")
_CODE = regex.compile(r"[\d+#]")
_JOINTS = regex.compile(r"[-_]")


def spelling(text: str) -> list[str]:
    """Its words, without case or punctuation."""
    text = unicodedata.normalize("NFKC", text).casefold()
    return _WORD.findall(_SIGN_APART.sub("", _GROUPING.sub("", text)))


def terms(text: str) -> list[str]:
    """Words by their beginnings, which stands in for stemming. Codes and amounts stay whole."""
    return [term for word in spelling(text) for term in _terms_of(word)]


def codes(query: Sequence[str]) -> list[str]:
    """The terms that hold a digit or a symbol, for which a like one will not do."""
    return [term for term in query if _CODE.search(term)]


@functools.lru_cache(1 << 16)
def _terms_of(word: str) -> list[str]:
    pieces = _PIECE.findall(word)
    if not pieces:  # a script without spaces is searched by pairs of characters
        return [*word, *map("".join, itertools.pairwise(word))]
    found = [piece[:STEM_LETTERS] if piece[-1].isalpha() else piece for piece in pieces]
    # "E-1042" is found by "1042" and better by "e1042", and "5%" by "5" and better by "5%".
    return found if pieces == [word] else [*found, _JOINTS.sub("", word)]


class WordIndex:
    """BM25 over texts that are given as terms."""

    def __init__(self, texts: Sequence[list[str]]) -> None:
        self._bm25 = _bm25s().BM25()
        self._bm25.index([text or [""] for text in texts], show_progress=False)
        self._count = len(texts)

    def scores(self, query: Sequence[str]) -> np.ndarray:
        """float[N], in which a term counts once however often it is said."""
        known = self._bm25.get_tokens_ids(list(dict.fromkeys(query)))
        return self._bm25.get_scores_from_ids(known)

    def idf(self, query: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each term's inverse document frequency, and whether no text has it."""
        starts, ids = self._bm25.scores["indptr"], map(self._bm25.vocab_dict.get, query)
        uses = np.array([0 if n is None else starts[n + 1] - starts[n] for n in ids])
        return np.log1p((self._count - uses + 0.5) / (uses + 0.5)), uses == 0


def _bm25s() -> Any:
    """Imported late and blind to JAX, which it would start: PyTorch's users must not pay that."""
    hidden = "jax.lax" not in sys.modules
    if hidden:
        sys.modules["jax.lax"] = None  # type: ignore[assignment]
    try:
        import bm25s
    finally:
        if hidden:
            del sys.modules["jax.lax"]
    logging.getLogger("bm25s").setLevel(logging.NOTSET)  # it sets its own to DEBUG
    return bm25s
