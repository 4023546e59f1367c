"""What a text encoder gives, whichever framework runs it, and how that is kept for later."""

import abc
import collections
import functools
import hashlib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from targ_jax.cache import cached_arrays, code_digest
from targ_jax.encoding.packing import Tokens
from targ_jax.encoding.tokens import MAX_TEXT_TOKENS

_WORTH_CACHING_TEXTS = 64
_TURNS_REMEMBERED = 1 << 11


class Encoded(NamedTuple):
    """Of one sequence, or of many: their vectors stacked, and their tokens one after another."""

    vector: np.ndarray  # float[D], of unit length
    signs: np.ndarray  # uint64[tokens, D / 64]: of each token's state less the encoder's `centre`


class SentenceEncoder(abc.ABC):
    """A framework supplies `run`. Tokens' signs are kept only once a `centre` has been set."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.centre: np.ndarray | None = None
        self.turn_limit: float = _TURNS_REMEMBERED
        self._turns: collections.OrderedDict[Tokens, Encoded] = collections.OrderedDict()
        self._newest: tuple[Sequence[Tokens], Encoded] | None = None  # of the knowledge

    @abc.abstractmethod
    def run(
        self, sequences: Sequence[Tokens], are_turns: bool = False
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each sequence's number, unit vector and tokens' states, in any order."""

    @abc.abstractmethod
    def identity(self) -> Iterable[str | np.ndarray] | None:
        """All that its results depend on, or None if they must not be kept on disk."""

    def warm_up(self, longest: int = MAX_TEXT_TOKENS) -> None:  # noqa: B027
        """Prepares for any number of turns, of up to so many tokens each."""

    def encode_turns(self, turns: Sequence[Tokens]) -> list[Encoded]:
        """Recent ones are remembered, so that a dialogue's history is not encoded again."""
        while len(self._turns) > self.turn_limit:
            self._turns.popitem(last=False)
        for turn in self._turns.keys() & turns:
            self._turns.move_to_end(turn)
        new = [turn for turn in dict.fromkeys(turns) if turn not in self._turns]
        for number, vector, states in self.run(new, are_turns=True):
            self._turns[new[number]] = Encoded(vector.copy(), self._signs(states))
        return [self._turns[turn] for turn in turns]

    def keep_turns(self, turns: Sequence[Tokens]) -> None:
        """For training, which reads these many times, and again if it is resumed."""
        self.turn_limit, distinct = math.inf, sorted(set(turns))
        vectors, signs = self.load(distinct)
        each = np.split(signs, np.cumsum([*map(len, distinct)])[:-1])
        self._turns.update(zip(distinct, map(Encoded, vectors, each), strict=True))

    def encode_knowledge(self, sequences: Sequence[Tokens]) -> Encoded:
        """After a first call, only what is new since the last one is encoded."""
        encoded = self._amend(*self._newest, sequences) if self._newest else self.load(sequences)
        self._newest = sequences, encoded
        return encoded

    def _amend(self, old: Sequence[Tokens], known: Encoded, sequences: Sequence[Tokens]) -> Encoded:
        places = {tokens: place for place, tokens in enumerate(old)}
        new = [tokens for tokens in dict.fromkeys(sequences) if tokens not in places]
        places.update(zip(new, itertools.count(len(old))))
        vectors, signs = map(np.concatenate, zip(known, self.load(new), strict=True))
        rows, lengths = (
            [places[tokens] for tokens in sequences],
            np.array([*map(len, (*old, *new))]),
        )
        shifts = lengths.cumsum()[rows] - lengths[rows].cumsum()
        tokens = np.repeat(shifts, lengths[rows]) + np.arange(lengths[rows].sum())
        return Encoded(vectors[rows], signs.take(tokens, axis=0))

    def load(self, sequences: Sequence[Tokens]) -> Encoded:
        """Their encodings, from the cache if they are many."""
        if len(sequences) < _WORTH_CACHING_TEXTS:
            return self._encode(sequences)
        return Encoded(*self._cached(self._encode, sequences))

    def calibrate(self, sequences: Sequence[Tokens]) -> np.ndarray:
        """Sets `centre` to the mean state of these sequences' tokens, and gives their vectors."""
        self.centre = None
        vectors, self.centre = self._cached(self._vectors_and_centre, sequences)
        return vectors

    def _vectors_and_centre(self, sequences: Sequence[Tokens]) -> Sequence[np.ndarray]:
        _, vectors, states = zip(*sorted(self.run(sequences), key=lambda one: one[0]), strict=True)
        return np.array(vectors), np.concatenate(states).mean(axis=0)

    def _cached(
        self, pair: Callable[[Sequence[Tokens]], Sequence[np.ndarray]], sequences: Sequence[Tokens]
    ) -> Sequence[np.ndarray]:
        """Kept on disk under a digest of the code, weights and tokens that it was computed from."""
        if not self._digest:
            return pair(sequences)
        digest = hashlib.sha256(self._digest + pair.__name__.encode())
        tokens = np.fromiter(itertools.chain.from_iterable(sequences), np.int32)
        lengths = np.fromiter(map(len, sequences), np.int32)
        for part in (tokens, lengths, np.zeros(0) if self.centre is None else self.centre):
            digest.update(part.data)
        return cached_arrays(digest.hexdigest(), 2, lambda: pair(sequences))

    @functools.cached_property
    def _digest(self) -> bytes:
        if not (identity := self.identity()):
            return b""
        digest = hashlib.sha256(code_digest("encoding", "model", "pytorch").encode())
        for part in identity:
            is_text = isinstance(part, str)
            digest.update(str(part).encode() if is_text else np.ravel(part).view(np.uint8).data)
        return digest.digest()

    def _encode(self, sequences: Sequence[Tokens]) -> Encoded:
        starts = [0, *itertools.accumulate(map(len, sequences))]
        vectors = np.empty((len(sequences), self.width), np.float32)
        signs = np.empty((starts[-1], self._signs(vectors[:0]).shape[1]), np.uint64)
        # A bar is shown only on a terminal, and only once there has been a wait.
        each = tqdm(self.run(sequences), "Encoding knowledge", len(vectors), disable=None, delay=2)
        for number, vector, states in each:
            vectors[number] = vector
            signs[starts[number] : starts[number + 1]] = self._signs(states)
        return Encoded(vectors, signs)

    def _signs(self, states: np.ndarray) -> np.ndarray:
        if self.centre is None:
            return np.empty((len(states), 0), np.uint64)
        packed = np.zeros((len(states), 8 * -(-self.width // 64)), np.uint8)
        packed[:, : -(-self.width // 8)] = np.packbits(states > self.centre, axis=1)
        return packed.view(np.uint64)
