"""One index of FAQs and passages alike, by their vectors and by their words."""

import collections
import functools
import itertools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import PurePosixPath

import numpy as np

from targ_jax.data.types import Dialogue, Factoid, Knowledge, documents
from targ_jax.encoding.encoder import Encoded
from targ_jax.errors import TargError
from targ_jax.retrieval.embedder import Embedder
from targ_jax.retrieval.filters import Fields
from targ_jax.retrieval.words import WordIndex, codes, hashed, hashed_texts, pairs, spelling, terms

MEASURES = ("text", "title", "words", "pairs", "codes")
_WEAK_BM25 = 2.0  # keeps the best of several poor matches from counting as a good one
_STRICTNESS = 8.0  # how far a turn's worst matched token outweighs its others
_PAIRS_REMEMBERED = 2_000_000  # of a turn and a factoid, at 20 bytes each
_ROWS_AT_ONCE = 128  # of vectors, which stay in a core's own cache


class Index:
    """Each factoid is searched as its title and text together, and as its title alone.

    An FAQ with several wordings is searched under each, and the best counts.

    Attributes:
        titles: A passage's headings, or an FAQ's topic and question.
        pages, sections: int[N], two numberings of the topics that a dialogue may stay on.
        opens_page: bool[N].
    """

    def __init__(self, knowledge: Knowledge, embedder: Embedder, last: "Index | None") -> None:
        """Whatever `last` has worked out for the same texts is used again."""
        self.knowledge = knowledge
        self._embedder = embedder
        self._documents = documents(knowledge)
        self.titles = [title for page in _pages(knowledge) for title in _titles(page)]
        reworded = [(n, text) for n, factoid in enumerate(knowledge) for text in factoid.wordings]
        self._reworded = np.array([number for number, _ in reworded], int)
        titles = self.titles + [_faq_title(knowledge[n].name, text) for n, text in reworded]
        answers = [knowledge[n].text.strip() for n in (*range(len(knowledge)), *self._reworded)]
        texts = list(map("\n".join, zip(titles, answers, strict=True)))
        distinct = {text: n for n, text in enumerate(dict.fromkeys(texts + titles))}
        (self._vectors, self._signs), self._starts = embedder.passages(list(distinct))
        self._rows = np.array([[distinct[text] for text in own] for own in (texts, titles)])

        known = last._terms if last else {}
        whole = [self.text(number) for number in range(len(knowledge))]
        new = [text for text in whole if text not in known]
        fresh = zip(new, hashed_texts(new), strict=True)
        known = known | {text: (own, pairs(own)) for text, own in fresh}
        self._terms: dict[str, tuple[np.ndarray, np.ndarray]] = {
            text: known[text] for text in whole
        }
        self.words, self._pairs = map(WordIndex, zip(*map(self._terms.get, whole), strict=True))
        self._spelling: dict[str, str] = {}
        self._asked: dict[str, list[int]] = collections.defaultdict(list)
        if not any(factoid.is_of_entity for factoid in knowledge):  # which share their questions
            self._list_questions(last._spelling if last else {})

        self.pages = _numbers(f.document or f.subject for f in knowledge)
        self.sections = _numbers(
            (f.document, f.headings[:-1] or f.headings or f.subject) for f in knowledge
        )
        self.opens_page = np.zeros(len(knowledge), bool)
        self.opens_page[[start for start, _ in self._documents.values()]] = True
        self._is_heading = np.array([factoid.heading for factoid in knowledge])
        self._measured: dict[tuple[str, str], np.ndarray] = {}
        self._turns_remembered = int(np.clip(_PAIRS_REMEMBERED / len(knowledge), 8, 1024))

    def text(self, number: int) -> str:
        """All that is searched of a factoid."""
        factoid = self.knowledge[number]
        return "\n".join([self.titles[number], *factoid.wordings, factoid.text.strip()])

    def asked(self, turn: str) -> list[int]:
        """The FAQs that have this very wording, whatever the case and punctuation."""
        return self._asked.get(" ".join(spelling(turn)) or "\0", [])

    def allowed(self, dialogue: Dialogue) -> np.ndarray:
        """bool[N]: the factoids in reach that may be its evidence."""
        allowed = ~self._is_heading
        if dialogue.where:
            allowed &= self._fields.matching(dialogue.where)
        return allowed[self.reach(dialogue.document)]

    def reach(self, document: str) -> slice:
        """The factoids of a document or, if none is named, all of them."""
        if document and document not in self._documents:
            raise TargError(f"the knowledge has no document {document!r}")
        return slice(*self._documents.get(document, (0, len(self.knowledge))))

    def measure(self, turns: Mapping[str, np.ndarray], document: str) -> dict[str, np.ndarray]:
        """Compares turns, which have these vectors [D], with the factoids in reach: [MEASURES, N].

        Recent results are remembered, since a turn comes back as the history of the next ones.
        """
        found = {turn: self._measured.pop((turn, document), None) for turn in turns}
        measured = {turn: own for turn, own in found.items() if own is not None}
        if new := [turn for turn in turns if turn not in measured]:
            reach = self.reach(document)
            cosines = self._cosines(np.array([turns[turn] for turn in new]), reach)
            for turn, own in zip(new, self._embedder.likeness(cosines), strict=True):
                measured[turn] = np.concatenate([own, self._bm25(terms(turn), reach)])
        self._measured |= {(turn, document): own for turn, own in measured.items()}
        while len(self._measured) > self._turns_remembered:
            del self._measured[next(iter(self._measured))]
        return measured

    def _cosines(self, turns: np.ndarray, reach: slice) -> np.ndarray:
        """Of each turn [J, D] with each factoid's text and title: [J, 2, N]."""
        if reach.stop - reach.start < len(self.knowledge) and not len(self._reworded):
            return (self._vectors[self._rows[:, reach]] @ turns[:, None, :, None])[..., 0]
        # Memory is read once for all the turns, and yet no turn's rounding depends on the others.
        starts = range(0, len(self._vectors), _ROWS_AT_ONCE)
        blocks = [self._vectors[start:][:_ROWS_AT_ONCE] @ turns[..., None] for start in starts]
        cosines = np.concatenate(blocks, axis=1)[..., 0].take(self._rows, axis=1)
        for own in itertools.chain.from_iterable(cosines):
            np.maximum.at(own, self._reworded, own[len(self.knowledge) :].copy())
        return cosines[..., reach]

    def _bm25(self, said: list[str], reach: slice) -> np.ndarray:
        words = hashed(said)
        queries = (
            (self.words, words),
            (self._pairs, pairs(words)),
            (self.words, hashed(codes(said))),
        )
        bm25 = np.array([index.scores(query)[reach] for index, query in queries])
        return bm25 / (bm25.max(axis=1, keepdims=True) + _WEAK_BM25)

    def match_tokens(self, turn: Encoded, factoids: np.ndarray) -> np.ndarray:
        """Up to 1 for each factoid, if every token of the turn has its like there, in context.

        This is late interaction on a bit for each dimension, which does as well as on floats.
        """
        others = np.flatnonzero(np.isin(self._reworded, factoids))
        rows = self._rows[0, np.append(factoids, len(self.knowledge) + others)]
        texts = [self._signs[self._starts[row] : self._starts[row + 1]] for row in rows]
        said, read = turn.signs[1:-1], np.concatenate(texts)
        unlike = sum(
            np.bitwise_count(ours[:, None] ^ theirs).astype(np.uint16)
            for ours, theirs in zip(said.T, read.T.copy(), strict=True)
        )
        nearest = np.minimum.reduceat(unlike, np.cumsum([0, *map(len, texts[:-1])]), axis=1)
        likeness = 1 - 2 * nearest / len(turn.vector)
        scores = -np.log(np.exp(-_STRICTNESS * likeness).mean(axis=0)) / _STRICTNESS
        best, reworded = np.split(scores, [len(factoids)])
        np.maximum.at(best, factoids.searchsorted(self._reworded[others]), reworded)
        return best

    @functools.cached_property
    def _fields(self) -> Fields:
        return Fields(self.knowledge)

    def _list_questions(self, known: dict[str, str]) -> None:
        for number, factoid in enumerate(self.knowledge):
            for question in factoid.questions:
                spelt = known.get(question) or " ".join(spelling(question))
                self._spelling[question] = spelt
                self._asked[spelt].append(number)


def _pages(knowledge: Knowledge) -> Iterable[list[Factoid]]:
    return (list(run) for _, run in itertools.groupby(knowledge, lambda factoid: factoid.document))


def _titles(page: Sequence[Factoid]) -> list[str]:
    """A page that has no one heading above all the others goes by its file's name."""
    if not page[0].document:
        return [_faq_title(faq.subject, faq.question) for faq in page]
    stem = PurePosixPath(page[0].document).stem
    has_title = len({factoid.headings[:1] for factoid in page}) == 1
    return [f.topic if has_title or f.topic == stem else f"{stem} > {f.topic}" for f in page]


def _faq_title(subject: str, question: str) -> str:
    return (
        f"{subject} > {question}"
        if subject and question not in ("", subject)
        else subject or question
    )


def _numbers(keys: Iterable[Hashable]) -> np.ndarray:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])
