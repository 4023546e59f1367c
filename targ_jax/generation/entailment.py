"""Whether one text follows from another, as a RoBERTa trained on that question judges."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from targ_jax.encoding.architecture import read_config, read_json_object
from targ_jax.encoding.encoder import SentenceEncoder
from targ_jax.encoding.hub import read_tensors, weight_files
from targ_jax.encoding.tokens import MAX_PASSAGE_TOKENS, Tokenizer
from targ_jax.errors import TargError
from targ_jax.retrieval.attention import log_softmax

_LABELS = ("entailment", "contradiction")
_HEAD = [f"classifier.{of}.{part}" for of in ("dense", "out_proj") for part in ("weight", "bias")]


class Inference(NamedTuple):
    """Probabilities. What is left over is that the premise does not tell."""

    follows: float
    contradicts: float


class Entailment:
    """A framework runs the encoder. The small classifier on its first token runs here."""

    def __init__(self, folder: Path, encoder: SentenceEncoder) -> None:
        self.encoder = encoder
        self.tokenizer = Tokenizer(folder)
        self._room = min(read_config(folder).max_tokens, MAX_PASSAGE_TOKENS)
        self._labels, self.head = read_classifier(folder)

    def judge(self, pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        """Of each premise and hypothesis. Nothing follows from a pair too long to be read."""
        first, end = self.tokenizer.first, self.tokenizer.separator
        texts = self.tokenizer.encode([" ".join(text.split()) for pair in pairs for text in pair])
        joined = [
            (first, *a, end, end, *b, end) for a, b in zip(texts[::2], texts[1::2], strict=True)
        ]
        fitting = [number for number, tokens in enumerate(joined) if len(tokens) <= self._room]
        found = [Inference(0.0, 0.0)] * len(pairs)
        dense, dense_bias, output, output_bias = map(self.head.__getitem__, _HEAD)
        for place, _, states in self.encoder.run([joined[n] for n in fitting], are_turns=True):
            hidden = np.tanh(np.einsum("oi,i", dense, states[0]) + dense_bias)  # not by BLAS
            chances = np.exp(log_softmax(output @ hidden + output_bias))
            found[fitting[place]] = Inference(*chances[self._labels].tolist())
        return found

    def warm_up(self) -> None:
        self.encoder.warm_up(self._room)


def read_classifier(folder: Path) -> tuple[list[int], dict[str, np.ndarray]]:
    """The places of the two labels, and the head's tensors. Any other kind of model is refused."""
    settings = read_json_object(folder / "config.json")
    places = {str(name).lower(): int(n) for n, name in (settings.get("id2label") or {}).items()}
    tensors: dict[str, np.ndarray] = {}
    for path in weight_files(folder):
        tensors |= read_tensors(path, "classifier.")
    try:
        head = {name: tensors[name].astype(np.float32) for name in _HEAD}
        return [places[label] for label in _LABELS], head
    except KeyError as error:
        raise TargError(
            f"{folder}: has no {error}; a verifier is a RoBERTa or XLM-R that classifies entailment"
        ) from error
