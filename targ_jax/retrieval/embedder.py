"""Turns and passages as vectors, on a scale that is the same for every encoder."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from targ_jax.encoding.architecture import read_config
from targ_jax.encoding.encoder import Encoded, SentenceEncoder
from targ_jax.encoding.tokens import Tokenizer, Tokens

# One encoder puts unrelated texts at a cosine of 0, and another at 0.7. These model-written pairs
# measure where an encoder puts a question and its answer, and a question and another's answer.
_YARDSTICK = {
    "When is the bakery open?": "We sell bread from seven until noon.",
    "How do I reset my password?": "Choose Forgotten password on the sign-in page.",
    "What causes the tides?": "The moon's gravity pulls the sea towards it.",
    "Can I take aspirin with alcohol?": "Drinking with this medicine may harm your stomach.",
    "Who has to file a tax return?": "Anyone self-employed must report their income.",
    "Why won't my car start?": "A flat battery is the usual reason.",
    "How long do I boil an egg?": "Six minutes leaves the yolk soft.",
    "Where do penguins live?": "Most of these birds nest in Antarctica.",
    "What is offside in football?": "An attacker may not wait behind the last defender.",
    "How often should I tune a piano?": "The strings need adjusting twice a year.",
}


class Embedder:
    """Reads text as it is written."""

    def __init__(self, encoder: SentenceEncoder, tokenizer: Tokenizer) -> None:
        self.encoder = encoder
        self.tokenizer = tokenizer
        self._tokens: dict[str, Tokens] = {}  # of the newest knowledge
        pairs = tokenizer.queries(list(_YARDSTICK)) + tokenizer.passages(list(_YARDSTICK.values()))
        questions, answers = np.split(encoder.calibrate(pairs), 2)
        cosines, paired = questions @ answers.T, np.eye(len(questions), dtype=bool)
        self._unrelated = float(cosines[~paired].mean())
        # An encoder that has not been trained on likeness may not tell the two apart.
        self._span = max(float(cosines[paired].mean()) - self._unrelated, (1 - self._unrelated) / 4)

    @classmethod
    def open(cls, folder: Path, open_encoder: Callable[[Path], SentenceEncoder]) -> "Embedder":
        return cls(open_encoder(folder), Tokenizer(folder, read_config(folder).max_tokens))

    def passages(self, texts: Sequence[str]) -> tuple[Encoded, np.ndarray]:
        """Their encodings, and where each one's tokens start: int[N + 1]."""
        new = [text for text in texts if text not in self._tokens]
        known = self._tokens | dict(zip(new, self.tokenizer.passages(new), strict=True))
        self._tokens = {text: known[text] for text in texts}
        sequences = [known[text] for text in texts]
        return self.encoder.encode_knowledge(sequences), np.cumsum([0, *map(len, sequences)])

    def turns(self, texts: Sequence[str]) -> dict[str, Encoded]:
        distinct = list(dict.fromkeys(texts))
        encoded = self.encoder.encode_turns(self.tokenizer.queries(distinct))
        return dict(zip(distinct, encoded, strict=True))

    def likeness(self, cosines: np.ndarray) -> np.ndarray:
        """About 0 for unrelated texts, and 1 for a question and its answer."""
        return (cosines - self._unrelated) / (self._span + 1e-6)
