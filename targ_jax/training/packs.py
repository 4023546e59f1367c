"""A pack is one device's share of a step: examples, with each of their texts standing once."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from targ_jax.data.types import Example, Label, Span
from targ_jax.encoding.packing import Packed, assign_rows, pack, stack
from targ_jax.encoding.tokens import (
    MAX_REPLY_TOKENS,
    MAX_SOURCE_TOKENS,
    MAX_TEXT_TOKENS,
    Tokenizer,
    Tokens,
)
from targ_jax.retrieval.retriever import Retriever
from targ_jax.selection.candidates import Candidates
from targ_jax.selection.queries import Features, Query, batch_features, make_query
from targ_jax.settings import ModelSettings
from targ_jax.training.replies import grounding

_EXAMPLES_REMEMBERED = 100_000  # about 40 kB each
_EXAMPLES_MEASURED = 1024


class Targets(NamedTuple):
    """A pack's labels. They reach the loss, never the selector."""

    present: Any  # bool[B]: false for padding
    seeks: Any  # bool[B]
    has_span: Any  # bool[B]
    span: Any  # int[B]: its place among the flattened [K, L] spans
    grounding: Any  # bool[B, J, K]


class Replies(NamedTuple):
    """The generator's rows. Segment n + 1 belongs to the pack's example n."""

    source: Packed
    target: Packed
    members: Any  # int[rows, E]: the segments in each row
    vocabulary: Any  # int[N]: the tokens that are scored, ascending
    labels: Any  # int[rows, T]: places among those, or -1 where nothing is predicted


class Pack(NamedTuple):
    turns: Packed
    turn_texts: Any  # int[B, J]: places among `turns`
    turn_encodings: Any  # int[B, J]: places among those made beforehand, or None if there are none
    knowledge: Packed | None  # None where the knowledge was encoded beforehand
    factoid_texts: (
        Any  # int[B, K, 3]: places among `knowledge`, or else among the candidates' texts
    )
    features: Features
    targets: Targets
    replies: Replies | None


@dataclasses.dataclass(frozen=True)
class PackShape:
    """One shape for all packs, cut to the data so that they are nearly always full."""

    examples: int
    turn_rows: int
    reply_rows: int
    replies_per_row: int
    source_width: int
    target_width: int


class Packer:
    """Turns labelled examples into packs."""

    def __init__(
        self,
        retriever: Retriever,
        candidates: Candidates,
        writer: Tokenizer | None,
        vocabulary: Iterable[int],
        settings: ModelSettings,
    ) -> None:
        self._retriever = retriever
        self.candidates = candidates
        self._writer = writer
        self._vocabulary = np.array(sorted(vocabulary), np.int32)
        self._settings = settings
        self.encoded_turns: dict[Tokens, int] = {}  # their places among the encodings, if any
        self._query = functools.lru_cache(_EXAMPLES_REMEMBERED)(self._make_query)
        self._reply = functools.lru_cache(_EXAMPLES_REMEMBERED)(self._make_reply)

    def measure(self, examples: Sequence[Example], size: int) -> PackShape:
        """The shape for packs of at most `size` examples like these, in this order."""
        sample = examples[:_EXAMPLES_MEASURED]
        packs = max(len(sample) / size, 1)
        tokens = sum(
            sum(map(len, self.turns(sample[start : start + size])))
            for start in range(0, len(sample), size)
        )
        # A little short of the average, because a spare example slot costs less than a spare row.
        turn_rows = round(0.9 * tokens / packs / MAX_TEXT_TOKENS)
        turn_rows = max(turn_rows, self._settings.history_turns)
        replies = [reply for reply in map(self._reply, sample) if reply]
        if not replies:
            return PackShape(size, turn_rows, 0, 0, 0, 0)
        source, target = np.mean([(len(source), len(target)) for source, target in replies], axis=0)
        per_row = max(MAX_SOURCE_TOKENS / source, MAX_REPLY_TOKENS / target)
        widths = [8 * math.ceil(per_row * mean / 8 - 1e-6) for mean in (source, target)]
        rows = max(round(0.87 * len(replies) / packs / per_row), 1)
        return PackShape(size, turn_rows, rows, math.ceil(1.4 * per_row), *widths)

    def divide(self, examples: Sequence[Example], shape: PackShape) -> list[Sequence[Example]]:
        """Cuts examples, in order, into the longest runs that fit a pack."""
        runs, start = [], 0
        while start < len(examples):
            run = examples[start : start + shape.examples]
            while len(_rows(self.turns(run))) > shape.turn_rows:
                run = run[:-1]
            runs.append(run)
            start += len(run)
        return runs

    def knowledge_rows(self, examples: Sequence[Example]) -> int:
        """The rows that the examples' candidates fill."""
        return len(_rows([self.candidates.sequences[text] for text in self._texts(examples)]))

    def build(
        self,
        examples: Sequence[Example],
        shape: PackShape,
        knowledge_rows: int,
        rng: np.random.Generator | None,
    ) -> Pack:
        """Leaves out the knowledge if it gets no rows, and the replies if there is no `rng`."""
        size, settings = shape.examples, self._settings
        queries = [self._query(example) for example in examples]
        turns = self.turns(examples)

        def among(places: dict[Tokens, int]) -> np.ndarray:
            each = ([places[turn] for turn in query.turns] for query in queries)
            return stack(each, (size, settings.history_turns), np.int32)

        fields = [self.candidates.fields[query.candidates] for query in queries]
        knowledge = None
        if knowledge_rows:
            texts = self._texts(examples)
            fields = [np.searchsorted(texts, own) for own in fields]
            sequences = [self.candidates.sequences[text] for text in texts]
            knowledge = pack(sequences, _rows(sequences), (knowledge_rows, MAX_TEXT_TOKENS))
        return Pack(
            turns=pack(turns, _rows(turns), (shape.turn_rows, MAX_TEXT_TOKENS)),
            turn_texts=among({turn: place for place, turn in enumerate(turns)}),
            turn_encodings=among(self.encoded_turns) if self.encoded_turns else None,
            knowledge=knowledge,
            factoid_texts=stack(fields, (size, settings.candidates, 3), np.int32),
            features=batch_features(queries, size, settings.history_turns, settings.candidates),
            targets=self._targets(examples, queries, size),
            replies=self._replies(examples, shape, rng) if rng and shape.reply_rows else None,
        )

    def _targets(self, examples: Sequence[Example], queries: Sequence[Query], size: int) -> Targets:
        settings = self._settings
        present, seeks, has_span = np.zeros((3, size), bool)
        span = np.zeros(size, np.int32)
        grounding = np.zeros((size, settings.history_turns, settings.candidates), bool)
        for row, (example, query) in enumerate(zip(examples, queries, strict=True)):
            label = _label(example)
            present[row], seeks[row], has_span[row] = True, label.seeks_knowledge, bool(label.span)
            slots = query.candidates
            if own := self._span(example):
                first = slots.searchsorted(own.start)
                span[row] = first * settings.max_span_factoids + own.end - own.start
            for age, cited in enumerate(label.history[::-1][: len(query.turns)]):
                if cited:
                    grounding[row, age, : len(slots)] = (cited.start <= slots) & (
                        slots <= cited.end
                    )
        return Targets(present, seeks, has_span, span, grounding)

    def _replies(
        self, examples: Sequence[Example], shape: PackShape, rng: np.random.Generator
    ) -> Replies:
        """Fills the rows in random order. The few replies left over wait for another epoch."""
        pairs = [self._reply(example) or ((), ()) for example in examples]
        rows: list[list[int]] = [[] for _ in range(shape.reply_rows)]
        room = np.tile(
            [shape.source_width, shape.target_width, shape.replies_per_row], (len(rows), 1)
        )
        for number in rng.permutation(len(pairs)):
            need = (*map(len, pairs[number]), 1)
            fitting = np.flatnonzero((room >= need).all(axis=1))
            if all(need) and len(fitting):
                rows[fitting[0]].append(number)
                room[fitting[0]] -= need
        members = [[number + 1 for number in row] for row in rows]
        target = pack([pair[1] for pair in pairs], rows, (len(rows), shape.target_width))
        # The search forces a reply's first token. Only validation has any outside the vocabulary.
        predicted = (target.positions > 0) & np.isin(target.ids, self._vocabulary)
        return Replies(
            source=pack([pair[0] for pair in pairs], rows, (len(rows), shape.source_width)),
            target=target,
            members=stack(members, (len(rows), shape.replies_per_row), np.int32),
            vocabulary=self._vocabulary,
            labels=np.where(predicted, self._vocabulary.searchsorted(target.ids), -1).astype("i4"),
        )

    def turns(self, examples: Iterable[Example]) -> list[Tokens]:
        """Those that the head reads, each once."""
        newest = self._settings.history_turns
        turns = (turn for example in examples for turn in example.dialogue.turns[-newest:])
        return list(dict.fromkeys(self.candidates.read(turn).sequence for turn in turns))

    def _texts(self, examples: Iterable[Example]) -> list[int]:
        candidates = [slot for example in examples for slot in self._query(example).candidates]
        return np.unique(self.candidates.fields[candidates]).tolist()

    def _make_query(self, example: Example) -> Query:
        settings, (found,) = self._settings, self._retriever.search([example.dialogue])
        sizes = settings.history_turns, settings.candidates
        return make_query(self.candidates, example.dialogue, found, *sizes, self._span(example))

    def _span(self, example: Example) -> Span | None:
        """A label that is longer than any span the head can choose is learnt as its beginning."""
        if not (span := _label(example).span):
            return None
        is_clause = self.candidates.knowledge[span.start].is_clause
        extra = self._settings.max_span_factoids - 1 if is_clause else 0
        return Span(span.start, min(span.end, span.start + extra))

    def _make_reply(self, example: Example) -> tuple[Tokens, Tokens] | None:
        label, turns = _label(example), self._settings.source_turns
        if not (self._writer and (found := grounding(self.candidates.knowledge, label))):
            return None
        source = self._writer.source(*found, example.dialogue, turns)
        return (source, self._writer.reply(label.reply)) if source else None


def _label(example: Example) -> Label:
    assert example.label, "training reads labelled splits"
    return example.label


def _rows(sequences: Sequence[Tokens]) -> list[list[int]]:
    return assign_rows([len(sequence) for sequence in sequences], MAX_TEXT_TOKENS)
