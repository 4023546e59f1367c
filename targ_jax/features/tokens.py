"""Token sequences for the text encoders and the generator."""

import enum
import re
from collections.abc import Sequence
from pathlib import Path

import tokenizers

from targ_jax.data.types import Dialogue, Knowledge, Span, span_text
from targ_jax.errors import TargError
from targ_jax.features.plain import clip

Tokens = tuple[int, ...]

MIN_TEXT_TOKENS = 5  # one word and its markers
MAX_TEXT_TOKENS = 128
MAX_SOURCE_TOKENS = 256
MAX_REPLY_TOKENS = 128
_SOURCE_TURN_TOKENS = 48
_SOURCE_TOPIC_TOKENS = 24
_COMMON_TOKENS = 10_000
_WORD = re.compile(r"\w+")


class Marker(enum.IntEnum):
    """The paper's mode tokens, and the position token of factoids.

    Their ids are negative, so no text can spell them and the vocabulary stays the stock one.
    """

    USER = -1
    SYSTEM = -2
    KNOWLEDGE = -3
    KNOWLEDGE_POSITION = -4


class Tokenizer:
    """A Hugging Face tokenizer for which "</s>" and "[SEP]" in a text are only text."""

    def __init__(self, folder: Path) -> None:
        path = folder / "tokenizer.json"
        try:
            self._backend = tokenizers.Tokenizer.from_file(str(path))
        except Exception as error:  # the library raises nothing narrower
            raise TargError(f"{path}: cannot read the tokenizer ({error})") from error
        self._backend.no_padding()
        self._backend.no_truncation()
        self.first, self.separator = self._backend.encode("").ids
        self._backend.encode_special_tokens = True

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        """Each text's own tokens, with nothing around them."""
        batch = self._backend.encode_batch_fast(texts, add_special_tokens=False)
        return [tuple(encoding.ids) for encoding in batch]

    def decode(self, tokens: Sequence[int]) -> str:
        return self._backend.decode(tokens, skip_special_tokens=True).strip()

    def common_words(self) -> set[str]:
        """The start of the vocabulary, which BERT and BART list by frequency."""
        return {self.decode([token]) for token in range(_COMMON_TOKENS)}

    def marked(self, tokens: Tokens, *markers: Marker) -> Tokens:
        """`[CLS] tokens [SEP]`, then `[MARKER] [SEP]` for each marker."""
        tail = [token for marker in markers for token in (marker.value, self.separator)]
        return (self.first, *clip(tokens, MAX_TEXT_TOKENS - 2 - len(tail)), self.separator, *tail)

    def source(
        self, knowledge: Knowledge, span: Span, dialogue: Dialogue, turns: int
    ) -> Tokens | None:
        """What the generator reads: the passage, its topic, and the newest turns, newest first.

        Gives None if the passage does not fit whole beside the newest turn.
        """
        texts = [span_text(knowledge, span), knowledge[span.start].topic]
        texts += [turn.text for turn in dialogue.turns[: -turns - 1 : -1]]
        passage, topic, newest, *older = self.encode([" ".join(text.split()) for text in texts])
        end = self.separator
        source = [self.first, *passage, end, *topic[:_SOURCE_TOPIC_TOKENS], end]
        source += [*clip(newest, _SOURCE_TURN_TOKENS), end]
        if len(source) > MAX_SOURCE_TOKENS:
            return None
        for turn in older:
            source += [*clip(turn, _SOURCE_TURN_TOKENS), end]
        return tuple(source[:MAX_SOURCE_TOKENS])

    def respelt(self, tokens: Tokens) -> Tokens:
        """The tokens of the same words in lower case, and as they would open a sentence."""
        words = _WORD.findall(self._backend.decode(tokens, skip_special_tokens=False))
        capitals = [word.capitalize() for word in words]
        texts = [" ".join(["", *words]).lower(), " ".join(["", *capitals]), "\n".join(capitals)]
        return sum(self.encode(texts), ())

    def reply(self, text: str) -> Tokens:
        """What the generator learns to write. A reply that is cut short gets no end token."""
        (tokens,) = self.encode([" ".join(text.split())])
        return (self.first, *tokens, self.separator)[:MAX_REPLY_TOKENS]
