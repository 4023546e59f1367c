"""The second half of a reply: its words, generated from the chosen passage."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from targ_jax.backend import Backend, Prompts
from targ_jax.data.types import Dialogue, Knowledge, Reply
from targ_jax.encoding.packing import groups, stack
from targ_jax.encoding.tokens import MAX_SOURCE_TOKENS, Tokenizer, Tokens
from targ_jax.generation.faithfulness import contradicts, unsupported_facts, unsupported_names
from targ_jax.generation.settings import Search
from targ_jax.selection.selector import Choice
from targ_jax.settings import ModelSettings

_SOURCE_LENGTHS = (48, 80, 128, MAX_SOURCE_TOKENS)  # each costs one compilation


@dataclasses.dataclass
class Generator:
    backend: Backend
    tokenizer: Tokenizer
    knowledge: Knowledge
    settings: ModelSettings
    search: Search

    def __post_init__(self) -> None:
        self._vocabulary = set(self.search.vocabulary)

    def write(
        self,
        dialogues: Sequence[Dialogue],
        choices: Sequence[Choice],
        progress: Callable[[int], object],
    ) -> list[Reply]:
        """Replaces each quotation by a generated reply, where a faithful one is found."""
        replies = [choice.reply for choice in choices]
        every = enumerate(map(self.source, dialogues, replies))
        sources = {number: source for number, source in every if source}
        progress(len(replies) - len(sources))
        size = self.backend.batch_size(len(sources), self.search)
        lengths = {number: _padded_length(tokens) for number, tokens in sources.items()}
        # Long passages give long replies, so like lengths finish together.
        order = sorted(sources, key=lambda number: (lengths[number], len(replies[number].text)))
        for group in groups(order, size):
            tokens, prefixes = [sources[n] for n in group], [choices[n].prefix for n in group]
            beams = self._generate(tokens, prefixes, size, lengths[group[-1]])
            for number, own in zip(group, beams, strict=False):
                replies[number] = self._with_best(replies[number], dialogues[number], own)
            progress(len(group))
        return replies

    def source(self, dialogue: Dialogue, reply: Reply) -> Tokens | None:
        """What the generator reads, unless the turn is declined or its passage must be quoted."""
        if not reply.grounded or self.knowledge[reply.evidence[0].span.start].verbatim:
            return None
        span, turns = reply.evidence[0].span, self.settings.source_turns
        return self.tokenizer.source(self.knowledge, span, dialogue, turns)

    def words(self, source: Tokens) -> list[int]:
        """The tokens that a reply may need and the search's vocabulary lacks, likeliest first."""
        spellings = dict.fromkeys(source + self.tokenizer.respelt(source))
        return [token for token in spellings if token not in self._vocabulary][: len(source)]

    def warm_up(self, choice: Choice) -> None:
        """Runs every shape that one reply can take."""
        for length in _SOURCE_LENGTHS:
            source = self.tokenizer.reply("Hello")
            self._generate([source], [choice.prefix], self.backend.batch_size(1), length)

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

    def _with_best(self, reply: Reply, dialogue: Dialogue, beams: np.ndarray) -> Reply:
        best = reply.evidence[0]
        question = self.knowledge[best.span.start].question
        cited = [best.text, best.topic, question]
        sources = cited + [turn.text for turn in dialogue.turns]
        for tokens in beams.tolist():
            text = self.tokenizer.decode(tokens)
            finished = self.tokenizer.separator in tokens[:-1]  # the last place is forced to end
            if not (text and finished) or unsupported_facts(text, sources):
                continue
            if not (question and (contradicts(text, best.text) or unsupported_names(text, cited))):
                return dataclasses.replace(reply, text=text)
        return reply


def _padded_length(source: Tokens) -> int:
    return next(length for length in _SOURCE_LENGTHS if length >= len(source))
