"""The knowledge as a trained head reads it, prepared once for every dialogue."""

import collections
import functools
import itertools
from typing import NamedTuple

import numpy as np

from targ_jax.data.types import Knowledge, Turn, documents
from targ_jax.encoding.tokens import MAX_TEXT_TOKENS, Marker, Tokenizer, Tokens, clip
from targ_jax.selection import layout
from targ_jax.selection.names import Mention, NameMatcher, hide_names
from targ_jax.selection.normalise import normalise
from targ_jax.selection.respelling import Speller

# A factoid is read as three texts, in this order.
TEXT, CONTEXT, TOPIC = range(3)
_TURNS_REMEMBERED = 1 << 11


class Utterance(NamedTuple):
    """A turn as the selector reads it."""

    words: Tokens
    sequence: Tokens  # the words with their markers, for the encoder
    mentions: tuple[Mention, ...]
    names: dict[str, float]  # the credit of each name mentioned
    kinds: dict[str, float]  # the same for kinds, which a name brings up too


class Candidates:
    """Tokens and names of a body of knowledge.

    Attributes:
        words: The tokens of each distinct text. Hiding entities' names makes many texts the same.
        sequences: The same texts with their markers, for the encoder.
        fields: int[N, 3], each factoid's text, context and topic among those.
        follows: bool[N], whether a factoid is a clause that continues the one before.
        idf: float[V], each token's inverse frequency among the texts.
        faq_topics: int[N], a number for each FAQ's topic, and 0 for any other factoid.
        named: The factoids under each name.
        kinds: Each FAQ's kind as one word, such as "hotel" or "taxi"; empty if it has none.
        entities: bool[N], whether a factoid is about one of a kind, as in "hotel: Acorn".
        read: Gives a turn's `Utterance`, and remembers it.
    """

    def __init__(
        self,
        knowledge: Knowledge,
        tokenizer: Tokenizer,
        embeddings: np.ndarray,
        respell: bool = False,
    ) -> None:
        self.knowledge = knowledge
        self.layout = layout.layout(knowledge)
        self.follows = np.zeros(len(knowledge), bool)
        bounds = documents(knowledge).values()
        for start, stop in bounds:
            self.follows[start + 1 : stop] = knowledge[start].is_clause
        self.longest_document = max((stop - start for start, stop in bounds), default=0)

        simplify = functools.cache(normalise)
        self.names = [simplify(factoid.name) for factoid in knowledge]
        bodies = [
            (simplify(factoid.text), simplify(context))
            for factoid, context in zip(knowledge, layout.contexts(knowledge), strict=True)
        ]
        self.named: dict[str, list[int]] = collections.defaultdict(list)
        for index, name in enumerate(self.names):
            self.named[name].append(index)
        self.named.pop("", None)
        self.entities = np.array([factoid.is_of_entity for factoid in knowledge])
        self.kinds = [_stem(simplify(factoid.kind).rpartition(" ")[2]) for factoid in knowledge]
        self._known_kinds = set(self.kinds) - {""}
        vocabularies = {
            name: set(" ".join([name, *(text for i in indices for text in bodies[i])]).split())
            for name, indices in self.named.items()
        }
        self._matcher = NameMatcher(vocabularies, tokenizer.common_words())
        self._speller = Speller(itertools.chain(*bodies), tokenizer) if respell else None

        numbers: dict[tuple[str, bool], int] = {}
        self.fields = np.empty((len(knowledge), 3), np.int32)
        for index, (factoid, name) in enumerate(zip(knowledge, self.names, strict=True)):
            hidden = (
                name if factoid.is_of_entity else ""
            )  # a category's name is what is asked about
            keys = [(self._matcher.hide_own_name(text, hidden), False) for text in bodies[index]]
            keys.append((simplify(factoid.topic), True))
            self.fields[index] = [numbers.setdefault(key, len(numbers)) for key in keys]
        self.faq_topics = (1 + self.fields[:, TOPIC]) * [bool(f.question) for f in knowledge]

        self._tokenizer = tokenizer
        self.words = self._tokenize([text for text, _ in numbers])
        markers = (Marker.KNOWLEDGE, Marker.KNOWLEDGE_POSITION)
        self.sequences = [
            tokenizer.marked(words, *markers[: 1 + is_topic])
            for words, (_, is_topic) in zip(self.words, numbers, strict=True)
        ]
        centred = embeddings - embeddings.mean(axis=0)
        self.word_vectors = centred / np.linalg.norm(centred, axis=1, keepdims=True)
        used = np.fromiter(itertools.chain.from_iterable(map(set, self.words)), np.int32)
        uses = np.bincount(used, minlength=len(embeddings))
        self.idf = np.log((len(self.words) + 2) / (uses + 1)).astype(np.float32)
        self.read = functools.lru_cache(_TURNS_REMEMBERED)(self._read)

    def remember_all_turns(self) -> None:
        """For training, which reads each turn many times."""
        self.read = functools.lru_cache(None)(self._read)

    def as_question(self, turn: Turn) -> Tokens:
        """A turn as the knowledge's encoder would read it, were it an FAQ's question."""
        return self._tokenizer.marked(self.read(turn).words, Marker.KNOWLEDGE)

    def _read(self, turn: Turn) -> Utterance:
        spoken = clip(normalise(turn.text).split(), MAX_TEXT_TOKENS)
        mentions = self._matcher.find(spoken)
        hidden = [one for one in mentions if self.entities[self.named[one.alias.name][0]]]
        text = hide_names(spoken, hidden)
        (words,) = self._tokenize([self._speller.respell(text) if self._speller else text])
        words = tuple(clip(words, MAX_TEXT_TOKENS))
        marker = Marker.USER if turn.speaker == "user" else Marker.SYSTEM
        names = {mention.alias.name: mention.credit for mention in mentions}
        kinds = {
            self.kinds[self.named[name][0]]: names[name]
            for name in sorted(names, key=names.__getitem__)
        }
        kinds |= dict.fromkeys(self._known_kinds.intersection(map(_stem, spoken)), 1.0)
        kinds.pop("", None)
        return Utterance(
            words, self._tokenizer.marked(words, marker), tuple(mentions), names, kinds
        )

    def _tokenize(self, texts: list[str]) -> list[Tokens]:
        """A text without words gets one token, so that nothing later divides by its length."""
        return [words or (self._tokenizer.separator,) for words in self._tokenizer.encode(texts)]


def _stem(word: str) -> str:
    return word.removesuffix("s")
