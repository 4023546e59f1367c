"""The second half of a reply: its words, generated from the chosen passage."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from targ_jax.backend import Backend, Prompts
from targ_jax.data.types import Dialogue, Knowledge, Reply
from targ_jax.encoding.packing import batches, stack
from targ_jax.encoding.tokens import MAX_SOURCE_TOKENS, Tokenizer, Tokens
from targ_jax.generation.repairs import mended, with_repairs
from targ_jax.generation.settings import Search
from targ_jax.generation.writing import Drafts, may_reword
from targ_jax.selection.selector import Choice
from targ_jax.settings import ModelSettings

_SOURCE_LENGTHS = (48, 80, 128, MAX_SOURCE_TOKENS)  # each costs one compilation


@dataclasses.dataclass
class Generator:
    backend: Backend
    tokenizer: Tokenizer
    settings: ModelSettings
    search: Search

    def __post_init__(self) -> None:
        self._vocabulary = set(self.search.vocabulary)

    def drafts(
        self,
        knowledge: Knowledge,
        dialogues: Sequence[Dialogue],
        choices: Sequence[Choice],
        progress: Callable[[int], object],
    ) -> Drafts:
        """The beams, and repairs of them, for each reply that may be reworded."""
        replies = [choice.reply for choice in choices]
        every = (self.source(knowledge, *pair) for pair in zip(dialogues, replies, strict=True))
        sources = {number: source for number, source in enumerate(every) if source}
        progress(len(replies) - len(sources))
        lengths = {number: _padded_length(tokens) for number, tokens in sources.items()}
        # Long passages give long replies, so like lengths finish together.
        order = sorted(sources, key=lambda number: (lengths[number], len(replies[number].text)))
        drafts = {}
        for group, size in batches(order, self._batch_size):
            tokens, prefixes = [sources[n] for n in group], [choices[n].prefix for n in group]
            beams = self._generate(tokens, prefixes, size, lengths[group[-1]])
            for number, own in zip(group, beams, strict=False):
                first, quotation = replies[number].evidence[0].span.start, replies[number].text
                texts = mended(self._texts(own), quotation, knowledge[first].is_clause)
                drafts[number] = with_repairs(texts, quotation)
            progress(len(group))
        return drafts

    def source(self, knowledge: Knowledge, dialogue: Dialogue, reply: Reply) -> Tokens | None:
        """What the generator reads, unless the turn is declined or its passage must be quoted."""
        if not may_reword(knowledge, reply):
            return None
        span, turns = reply.evidence[0].span, self.settings.source_turns
        return self.tokenizer.source(knowledge, span, dialogue, turns)

    def words(self, source: Tokens) -> list[int]:
        """The tokens that a reply may need and the search's vocabulary lacks, likeliest first."""
        spellings = dict.fromkeys(source + self.tokenizer.respelt(source))
        return [token for token in spellings if token not in self._vocabulary][: len(source)]

    def warm_up(self, choice: Choice, at_once: int) -> None:
        """Runs every shape that up to so many replies can take."""
        for size in set(map(self._batch_size, range(1, at_once + 1))):
            for length in _SOURCE_LENGTHS:
                self._generate([self.tokenizer.reply("Hello")], [choice.prefix], size, length)

    def _batch_size(self, count: int) -> int:
        return self.backend.batch_size(count, self.search)

    def _generate(
        self, sources: Sequence[Tokens], given: Sequence[np.ndarray | None], size: int, length: int
    ) -> np.ndarray:
        slots, width = 1 + self.settings.max_span_factoids, self.backend.generator_width
        prefixes = [np.zeros((0, width)) if prefix is None else prefix for prefix in given]
        masks = [
            stack([[True] * len(row) for row in rows], (size, count), bool)
            for rows, count in ((prefixes, slots), (sources, length))
        ]
        words = [self.words(source) for source in sources]
        prompts = Prompts(
            source=stack(sources, (size, length), np.int32),
            prefix=stack(prefixes, (size, slots, width), np.float32),
            mask=np.concatenate(masks, axis=1),
            words=stack(words, (size, length), np.int32),
        )
        return self.backend.generate(prompts, self.search)

    def _texts(self, beams: np.ndarray) -> list[tuple[str, bool]]:
        """Each one's words, and whether it finished."""
        end = self.tokenizer.separator  # which the last place is forced to be
        return [(self.tokenizer.decode(tokens), end in tokens[:-1]) for tokens in beams.tolist()]


def _padded_length(source: Tokens) -> int:
    return next(length for length in _SOURCE_LENGTHS if length >= len(source))
