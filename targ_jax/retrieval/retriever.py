"""From a dialogue to each factoid's probability, and the confidence that the first one answers."""

import dataclasses
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.special
from threadpoolctl import ThreadpoolController

from targ_jax.data.files import read_json
from targ_jax.data.types import Dialogue, Knowledge
from targ_jax.encoding.encoder import Encoded
from targ_jax.encoding.packing import stack
from targ_jax.errors import TargError
from targ_jax.retrieval.attention import (
    TRAITS,
    Matches,
    Ranking,
    attend,
    log_softmax,
    topic_support,
    turn_traits,
)
from targ_jax.retrieval.embedder import Embedder
from targ_jax.retrieval.index import MEASURES, Index
from targ_jax.retrieval.words import codes, hashed, spelling, terms
from targ_jax.settings import IMPOSSIBLE, TURNS

FITTED = Path(__file__).with_name("weights.json")  # written by `python -m benchmarks.own.fit`
SIGNS = (
    *("bias", "log_probability", *MEASURES, "has_history", "stays_on_topic"),
    *("length", "words_found", "words_unknown", "codes_missing"),
)
_EXACT_LEAD = 7.0  # of an exact wording over any other factoid, as a logit
# BLAS's threads go on spinning after small products, and take the encoder's cores.
one_blas_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


@dataclasses.dataclass(frozen=True)
class Weights:
    """Every fitted number of the search.

    Attributes:
        alone: float[M], by which a turn on its own scores factoids, to find its topic.
        confidence: Those of a logistic model, one for each of `SIGNS`.
    """

    alone: np.ndarray
    ranking: Ranking
    confidence: np.ndarray

    @classmethod
    def read(cls, path: Path = FITTED) -> "Weights":
        fields = read_json(path, dict[str, dict[str, list | float]])
        try:
            ranking = {name: np.asarray(x, np.float32) for name, x in fields["ranking"].items()}
            alone, confidence = (
                np.array([fields[part][name] for name in names], np.float32)
                for part, names in (("alone", MEASURES), ("confidence", SIGNS))
            )
            return cls(alone, Ranking(**ranking), confidence)
        except (KeyError, TypeError, ValueError) as error:
            raise TargError(f"{path}: damaged ({type(error).__name__}: {error})") from error

    def write(self, path: Path) -> None:
        parts = {
            "alone": zip(MEASURES, self.alone, strict=True),
            "ranking": self.ranking._asdict().items(),
            "confidence": zip(SIGNS, self.confidence, strict=True),
        }
        fields = {
            part: {name: np.asarray(x, float).round(4).tolist() for name, x in named}
            for part, named in parts.items()
        }
        path.write_text(json.dumps(fields, indent=2) + "\n")


class Comparison(NamedTuple):
    """A dialogue beside the N factoids in its reach, before any weights are applied."""

    dialogue: Dialogue
    measures: np.ndarray  # float[TURNS, N, M], and 0 for the turns that it lacks
    traits: np.ndarray  # float[TURNS, TRAITS]
    newest: Encoded
    allowed: np.ndarray  # bool[N]


class Found(NamedTuple):
    """The search's findings on the N factoids in reach."""

    reach: slice
    scores: np.ndarray  # float[N]: log-probabilities
    attention: np.ndarray  # float[J, N], newest turn first
    signs: np.ndarray  # of whether the first factoid answers
    confidence: float  # that it does
    answerable: float  # the same, had it no rivals
    is_exact: bool  # whether the turn is that FAQ's very question
    newest: Encoded
    nearest: float  # the newest turn's greatest likeness to any text or title


class Retriever:
    """Searches a body of knowledge."""

    finalists = 32  # factoids that are compared token by token

    def __init__(
        self, knowledge: Knowledge, embedder: Embedder, weights: Weights, last: Index | None = None
    ) -> None:
        self.index = Index(knowledge, embedder, last)
        self.embedder = embedder
        self.weights = weights

    def search(self, dialogues: Sequence[Dialogue]) -> Iterator[Found]:
        """One at a time, since each is as large as the knowledge."""
        return map(self.judge, self.compare(dialogues))

    def compare(self, dialogues: Sequence[Dialogue]) -> Iterator[Comparison]:
        recent = [[turn.text for turn in one.turns[: -TURNS - 1 : -1]] for one in dialogues]
        encoded = self.embedder.turns([text for texts in recent for text in texts])
        measure = one_blas_thread(self.index.measure)
        for dialogue, texts in zip(dialogues, recent, strict=True):
            vectors = np.array([encoded[text].vector for text in texts])
            measured = measure(dict(zip(texts, vectors, strict=True)), dialogue.document)
            each = [measured[text] for text in texts]
            newest_first = dialogue.turns[: -TURNS - 1 : -1]
            replies = np.array([turn.speaker == "system" for turn in newest_first])
            likeness = self.embedder.likeness(vectors @ vectors[0])
            traits = turn_traits(likeness, replies, len(terms(texts[0])))
            measures = stack(each, (TURNS, *each[0].shape), np.float32).mT
            traits = stack(traits, (TURNS, TRAITS), np.float32)
            allowed = self.index.allowed(dialogue)
            yield Comparison(dialogue, measures, traits, encoded[texts[0]], allowed)

    def matches(self, comparison: Comparison) -> Matches:
        dialogue, measures, traits, newest, allowed = comparison
        index, reach = self.index, self.index.reach(dialogue.document)
        turn_mask = np.arange(TURNS) < len(dialogue.turns)
        alone = measures[: len(dialogue.turns)] @ self.weights.alone
        support = topic_support(alone, [index.pages[reach], index.sections[reach]])
        support = stack(support, measures.shape[:2], np.float32)
        rough = np.where(allowed, rough_scores(alone[0], support, turn_mask), IMPOSSIBLE)
        finalists = best_of(rough, self.finalists)
        tokens, own = np.zeros_like(alone[0]), index.match_tokens(newest, reach.start + finalists)
        tokens[finalists] = 4 * (own - own.min())
        return Matches(measures, support, turn_mask, traits, tokens, index.opens_page[reach])

    @one_blas_thread
    def judge(self, comparison: Comparison) -> Found:
        dialogue, measures = comparison.dialogue, comparison.measures
        reach, matches = self.index.reach(dialogue.document), self.matches(comparison)
        scores, attention = attend(self.weights.ranking, matches)
        newest, allowed = dialogue.turns[-1].text, comparison.allowed
        exact = np.zeros(len(self.index.knowledge), bool)
        exact[self.index.asked(newest)] = True
        exact = exact[reach] & allowed
        if is_exact := bool(exact.any()):
            scores[exact] += scores.max() - scores[exact].max() + _EXACT_LEAD
        scores = np.where(allowed, log_softmax(np.where(allowed, scores, IMPOSSIBLE)), IMPOSSIBLE)
        best = int(scores.argmax())
        signs = np.array([
            *(1, scores[best], *measures[0, best], len(dialogue.turns) > 1, 1 - attention[0, best]),
            *self._signs_in_words(newest, reach.start + best),
        ])  # fmt: skip
        parts = signs * self.weights.confidence
        logits = parts.sum(), parts.sum() - parts[SIGNS.index("log_probability")]
        confidence, answerable = scipy.special.expit(logits).tolist()
        question = self.index.knowledge[reach.start + best].question
        if is_exact or spelling(newest) == (spelling(question) or None):
            # An FAQ answers its own question. The only doubt is whether another was meant.
            confidence, answerable = max(confidence, float(np.exp(scores[best]))), 1.0
            if exact.sum() > 1:
                confidence = self._share_of_exact(scores, exact, reach.start)
        nearest = float(measures[0, :, :2].max())
        return Found(
            *(reach, scores, attention[: len(dialogue.turns)], signs, confidence, answerable),
            *(is_exact, comparison.newest, nearest),
        )

    def _share_of_exact(self, scores: np.ndarray, exact: np.ndarray, start: int) -> float:
        """Of FAQs that ask the same, only another topic's with another answer is a rival."""
        knowledge, places = self.index.knowledge, np.flatnonzero(exact)
        best, faqs = knowledge[start + scores.argmax()], (knowledge[start + n] for n in places)
        agrees = [faq.text == best.text or faq.name == best.name for faq in faqs]
        return float(np.exp(scores[places[agrees]]).sum())

    def _signs_in_words(self, turn: str, factoid: int) -> list[float]:
        """A near miss resembles the passage, but has a rare word or a code that it lacks."""
        said, read = list(dict.fromkeys(terms(turn))), set(terms(self.index.text(factoid)))
        idf, unknown = self.index.words.idf(hashed(said))
        shares = idf / (idf.sum() + 1e-6)
        found = np.array([term in read for term in said], bool)
        missing = not read.issuperset(codes(said))
        return [np.log1p(len(said)), shares[found].sum(), shares[unknown].sum(), missing]


def rough_scores(newest: np.ndarray, support: np.ndarray, turn_mask: np.ndarray) -> np.ndarray:
    """Good enough for a shortlist: the newest turn's own, and the most that any turn adds."""
    return newest + support[turn_mask].max(axis=0)


def best_of(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest scores, ascending. Of equals, the first is always among them."""
    count = min(count, len(scores))
    return np.union1d(np.argpartition(-scores, count - 1)[:count], scores.argmax())
