"""One index of FAQs and passages alike, by their vectors and by their words."""

import itertools
from collections.abc import Hashable, Iterable, Sequence
from pathlib import PurePosixPath

import numpy as np

from targ_jax.data.types import Factoid, Knowledge, documents
from targ_jax.encoding.encoder import Encoded
from targ_jax.errors import TargError
from targ_jax.retrieval.embedder import Embedder
from targ_jax.retrieval.words import WordIndex, codes, terms

MEASURES = ("text", "title", "words", "pairs", "codes")
_WEAK_BM25 = 2.0  # keeps the best of several poor matches from counting as a good one
_STRICTNESS = 8.0  # how far a turn's worst matched token outweighs its others


class Index:
    """Each factoid is searched as its title and text together, and as its title alone.

    Attributes:
        titles: A passage's headings, or an FAQ's topic and question.
        pages, sections: int[N], two numberings of the topics that a dialogue may stay on.
        opens_page: bool[N].
        is_heading: bool[N].
    """

    def __init__(self, knowledge: Knowledge, embedder: Embedder) -> None:
        self.knowledge = knowledge
        self._embedder = embedder
        self._documents = documents(knowledge)
        self.titles = [title for page in _pages(knowledge) for title in _titles(page)]
        texts = [self.text(number) for number in range(len(knowledge))]
        distinct = {text: n for n, text in enumerate(dict.fromkeys(texts + self.titles))}
        (self._vectors, self._signs), self._starts = embedder.passages(list(distinct))
        self._rows = np.array([[distinct[text] for text in own] for own in (texts, self.titles)])
        every = list(map(terms, texts))
        self.words, self._pairs = WordIndex(every), WordIndex(list(map(_pairs, every)))

        self.pages = _numbers(f.document or f.subject for f in knowledge)
        self.sections = _numbers(
            (f.document, f.headings[:-1] or f.headings or f.subject) for f in knowledge
        )
        self.opens_page = np.zeros(len(knowledge), bool)
        self.opens_page[[start for start, _ in self._documents.values()]] = True
        self.is_heading = np.array([factoid.heading for factoid in knowledge])

    def text(self, number: int) -> str:
        """All that is searched of a factoid."""
        return f"{self.titles[number]}\n{self.knowledge[number].text.strip()}"

    def reach(self, document: str) -> slice:
        """The factoids of a document or, if none is named, all of them."""
        if document and document not in self._documents:
            raise TargError(f"the knowledge has no document {document!r}")
        return slice(*self._documents.get(document, (0, len(self.knowledge))))

    def measure(self, turns: Sequence[list[str]], vectors: np.ndarray, reach: slice) -> np.ndarray:
        """Compares turns, as terms and as vectors [J, D], with factoids: [J, N, MEASURES]."""
        rows = self._rows[:, reach]
        if rows.shape[1] == len(self.knowledge):
            cosines = (self._vectors @ vectors.T)[rows]
        else:
            cosines = self._vectors[rows] @ vectors.T
        bm25 = np.array([
            [self.words.scores(turn)[reach] for turn in turns],
            [self._pairs.scores(_pairs(turn))[reach] for turn in turns],
            [self.words.scores(codes(turn))[reach] for turn in turns],
        ])  # fmt: skip
        bm25 /= bm25.max(axis=2, keepdims=True) + _WEAK_BM25
        return np.stack([*self._embedder.likeness(cosines).mT, *bm25], axis=-1)

    def match_tokens(self, turn: Encoded, factoids: np.ndarray) -> np.ndarray:
        """Up to 1 for each factoid, if every token of the turn has its like there, in context.

        This is late interaction on a bit for each dimension, which does as well as on floats.
        """
        rows = self._rows[0, factoids]
        texts = [self._signs[self._starts[row] : self._starts[row + 1]] for row in rows]
        said, read = turn.signs[1:-1], np.concatenate(texts)
        unlike = sum(
            np.bitwise_count(ours[:, None] ^ theirs).astype(np.uint16)
            for ours, theirs in zip(said.T, read.T.copy(), strict=True)
        )
        nearest = np.minimum.reduceat(unlike, np.cumsum([0, *map(len, texts[:-1])]), axis=1)
        likeness = 1 - 2 * nearest / len(turn.vector)
        return -np.log(np.exp(-_STRICTNESS * likeness).mean(axis=0)) / _STRICTNESS


def _pages(knowledge: Knowledge) -> Iterable[list[Factoid]]:
    return (list(run) for _, run in itertools.groupby(knowledge, lambda factoid: factoid.document))


def _titles(page: Sequence[Factoid]) -> list[str]:
    """A page that has no one heading above all the others goes by its file's name."""
    if not page[0].document:
        parts = (dict.fromkeys(filter(None, (faq.subject, faq.question))) for faq in page)
        return list(map(" > ".join, parts))
    stem = PurePosixPath(page[0].document).stem
    has_title = len({factoid.headings[:1] for factoid in page}) == 1
    return [f.topic if has_title or f.topic == stem else f"{stem} > {f.topic}" for f in page]


def _pairs(words: Sequence[str]) -> list[str]:
    return list(map(" ".join, itertools.pairwise(words)))


def _numbers(keys: Iterable[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])
