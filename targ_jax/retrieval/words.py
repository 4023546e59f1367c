"""The terms of a text, in any language, and their BM25 scores."""

import functools
import hashlib
import itertools
import unicodedata
from collections.abc import Sequence

import numpy as np
import regex
import scipy.sparse

from targ_jax.cache import cached_rows, code_digest

STEM_LETTERS = 5
_SATURATION, _LENGTH_WEIGHT = 1.5, 0.75  # BM25's k1 and b
_LONGEST_REMEMBERED = 64  # letters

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
    return [
        term
        for word in spelling(text)
        for term in (_terms_of if len(word) > _LONGEST_REMEMBERED else _remembered_terms_of)(word)
    ]


def codes(query: Sequence[str]) -> list[str]:
    """The terms that hold a digit or a symbol, for which a like one will not do."""
    return [term for term in query if _CODE.search(term)]


def _terms_of(word: str) -> list[str]:
    pieces = _PIECE.findall(word)
    if not pieces:  # a script without spaces is searched by pairs of characters
        return [*word, *map("".join, itertools.pairwise(word))]
    found = [piece[:STEM_LETTERS] if piece[-1].isalpha() else piece for piece in pieces]
    # "E-1042" is found by "1042" and better by "e1042", and "5%" by "5" and better by "5%".
    return found if pieces == [word] else [*found, _JOINTS.sub("", word)]


_remembered_terms_of = functools.lru_cache(1 << 16)(_terms_of)


def hashed(terms: Sequence[str]) -> np.ndarray:
    """int64[T], by which an index knows terms without a vocabulary."""
    return np.frombuffer(b"".join(map(_hash, terms)), np.int64)


@functools.lru_cache(1 << 16)
def _hash(term: str) -> bytes:
    return hashlib.blake2b(term.encode(), digest_size=8).digest()


def hashed_texts(texts: Sequence[str]) -> list[np.ndarray]:
    """The hashed terms of each, from the cache if they are many."""
    code = code_digest("retrieval"), regex.__version__, unicodedata.unidata_version
    return cached_rows(code, texts, lambda new: (hashed(terms(text)) for text in new))


def pairs(hashes: np.ndarray) -> np.ndarray:
    """The hashes of neighbouring terms."""
    return hashes[:-1] * 1_000_003 + hashes[1:]


class WordIndex:
    """BM25 as bm25s scores it. It is built by a sort, to be quick enough for every update."""

    def __init__(self, texts: Sequence[np.ndarray]) -> None:
        """Takes each text's hashed terms."""
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        self._terms, columns = np.unique(np.concatenate(texts), return_inverse=True)
        places = np.repeat(np.arange(len(texts)), lengths), columns
        shape = len(texts), len(self._terms) + 1  # the last column is for unknown terms
        counts = scipy.sparse.csc_array((np.ones(len(columns), np.float32), places), shape)
        self._starts, self._texts, self._count = counts.indptr, counts.indices, len(texts)
        self._uses = np.diff(counts.indptr)
        self._idf = np.log1p((len(texts) - self._uses + 0.5) / (self._uses + 0.5))
        relative = lengths.clip(min=1) / lengths.clip(min=1).mean()
        damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * relative)
        weights = counts.data / (counts.data + damping[self._texts])
        self._weights = (np.repeat(self._idf, self._uses) * weights).astype(np.float32)

    def scores(self, query: np.ndarray) -> np.ndarray:
        """float[N], in which a term counts once however often it is said."""
        scores = np.zeros(self._count, np.float32)
        for column in dict.fromkeys(self._columns(query).tolist()):
            own = slice(*self._starts[column : column + 2])
            scores[self._texts[own]] += self._weights[own]
        return scores

    def idf(self, query: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each term's inverse document frequency, and whether no text has it."""
        columns = self._columns(query)
        return self._idf[columns], self._uses[columns] == 0

    def _columns(self, query: np.ndarray) -> np.ndarray:
        first, after = (self._terms.searchsorted(query, side) for side in ("left", "right"))
        return np.where(after > first, first, len(self._terms))
