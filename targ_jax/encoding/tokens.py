"""Token sequences for the text encoders and the generator."""

import enum
import functools
import hashlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import tokenizers

from targ_jax.cache import cached_rows, code_digest
from targ_jax.data.types import Dialogue, Knowledge, Span, span_text
from targ_jax.encoding.packing import Tokens, groups
from targ_jax.encoding.recipe import Recipe
from targ_jax.errors import TargError

T = TypeVar("T")

MIN_TEXT_TOKENS = 3  # one word between the special tokens
MAX_TEXT_TOKENS = 128  # of a turn, and of anything that the head reads
MAX_PASSAGE_TOKENS = 512
MAX_SOURCE_TOKENS = 256
MAX_REPLY_TOKENS = 128
_SOURCE_TURN_TOKENS = 48
_SOURCE_TOPIC_TOKENS = 24
_COMMON_TOKENS = 10_000
_TEXTS_AT_ONCE = 4096  # since the library keeps far more of a token than its id
WORD = re.compile(r"\w+")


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

    def __init__(self, folder: Path, positions: int = MAX_PASSAGE_TOKENS) -> None:
        """`positions` is the most tokens that the model can read."""
        path = folder / "tokenizer.json"
        try:
            described = path.read_bytes() if path.exists() else _converted(folder)
            self._backend = tokenizers.Tokenizer.from_buffer(described)
        except Exception as error:  # the library raises nothing narrower
            raise TargError(f"{path}: cannot read the tokenizer ({error})") from error
        self._backend.no_padding()
        self._backend.no_truncation()
        self.first, self.separator = self._backend.encode("").ids
        self._backend.encode_special_tokens = True
        self._files = {file.name: file.read_bytes() for file in folder.glob("tokenizer*.json")}
        self._files[path.name] = described
        self._digest = hashlib.sha256(described).digest()
        self._recipe = Recipe.read(folder)
        prompts = [self._recipe.query_prompt.strip(), self._recipe.passage_prompt.strip()]
        self._max_tokens = min(positions, self._recipe.max_tokens or positions)
        self._query_prompt, self._passage_prompt = self.encode(prompts)

    def queries(self, texts: Sequence[str]) -> list[Tokens]:
        """Turns as the encoder was published to read them. A long one loses its middle."""
        limit, prompt = min(self._max_tokens, MAX_TEXT_TOKENS), self._recipe.query_prompt
        return [tuple(clip(tokens, limit)) for tokens in self._prompted(prompt, texts)]

    def passages(self, texts: Sequence[str]) -> list[Tokens]:
        """The same for passages, from the cache if they are many. A long one loses its end."""
        limit, prompt = min(self._max_tokens, MAX_PASSAGE_TOKENS), self._recipe.passage_prompt
        key = code_digest("encoding"), tokenizers.__version__, self._digest, self._recipe
        rows = cached_rows(key, texts, functools.partial(self._prompted, prompt))
        return [(*row[:-1][: limit - 1].tolist(), self.separator) for row in rows]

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
        asked = markers[0] in (Marker.USER, Marker.SYSTEM)
        tokens = (self._query_prompt if asked else self._passage_prompt) + tokens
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
        words = WORD.findall(self._backend.decode(tokens, skip_special_tokens=False))
        capitals = [word.capitalize() for word in words]
        texts = [" ".join(["", *words]).lower(), " ".join(["", *capitals]), "\n".join(capitals)]
        return sum(self.encode(texts), ())

    def reply(self, text: str) -> Tokens:
        """What the generator learns to write. A reply that is cut short gets no end token."""
        (tokens,) = self.encode([" ".join(text.split())])
        return (self.first, *tokens, self.separator)[:MAX_REPLY_TOKENS]

    def save(self, folder: Path, width: int) -> None:
        """Writes its files, and the recipe of an encoder of that width."""
        for name, content in self._files.items():
            (folder / name).write_bytes(content)
        self._recipe.write(folder, width)

    def _prompted(self, prompt: str, texts: Sequence[str]) -> Iterator[Tokens]:
        for group in groups(texts, _TEXTS_AT_ONCE):
            written = [prompt + text for text in group]
            if self._recipe.lower_case:
                written = [text.lower() for text in written]
            if isinstance(self._backend.model, tokenizers.models.Unigram):
                # As transformers does for XLM-R, whatever its tokenizer.json says.
                written = [" ".join(text.split()) for text in written]
            for tokens in self.encode(written):
                yield (self.first, *(tokens or (self.separator,)), self.separator)


def _converted(folder: Path) -> bytes:
    """The `tokenizer.json` of a model that was published with only its vocabulary."""
    if not any(folder.glob("vocab.*")):  # transformers would make up an empty one
        raise FileNotFoundError("it is missing, and so is a vocabulary file")
    from transformers import AutoTokenizer  # takes seconds to import

    tokenizer = AutoTokenizer.from_pretrained(folder, local_files_only=True)
    return tokenizer.backend_tokenizer.to_str().encode()


def clip(items: Sequence[T], limit: int) -> list[T]:
    """Shortens from the middle, keeping most at the end, where a long turn asks its question."""
    if len(items) <= limit:
        return list(items)
    head = limit // 4
    return [*items[:head], *items[len(items) - (limit - head) :]]
