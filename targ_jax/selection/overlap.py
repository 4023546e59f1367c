"""Token-level evidence: how much of a turn is found in a text, and of the text in the turn."""

import itertools
from collections.abc import Sequence

import numpy as np

from targ_jax.encoding.tokens import Tokens

OVERLAP_FEATURES = 5
SHARE_OF_TURN, SHARE_OF_TEXT = 1, 3  # the places of the exact overlaps


def overlap(
    turns: Sequence[Tokens], texts: Sequence[Tokens], word_vectors: np.ndarray, idf: np.ndarray
) -> np.ndarray:
    """Compares each turn with each text. None of them may be empty.

    Args:
        turns: J token sequences.
        texts: N token sequences.
        word_vectors: float[V, D], of unit length.
        idf: float[V], each token's inverse frequency in the whole knowledge.

    Returns:
        float[J, N, 5]: weighted MaxSim and exact overlap as shares of the turn, the same as
        shares of the text, and the logarithm of the number of shared token pairs.
    """
    said, said_starts, turn_of = _flatten(turns)
    read, read_starts, text_of = _flatten(texts)
    vocabulary, inverse = np.unique(np.concatenate([said, read]), return_inverse=True)
    said, read = inverse[: len(said)], inverse[len(said) :]
    in_turn = _table(turn_of, said, len(vocabulary))
    in_text = _table(text_of, read, len(vocabulary))

    # A word that all of these texts share says little here, however rare it is elsewhere.
    local_idf = np.log((len(texts) + 2) / (in_text.sum(0) + 1))
    weights = np.sqrt(idf[vocabulary] * local_idf) + 1e-6
    turn_shares, text_shares = _shares(in_turn * weights), _shares(in_text * weights)

    spoken, said = np.unique(said, return_inverse=True)
    vectors = word_vectors[vocabulary]
    similarity = np.maximum(vectors[spoken] @ vectors.T, 0) ** 2
    best_in_text = np.maximum.reduceat(similarity.take(read, axis=1), read_starts, axis=1)
    best_in_turn = np.maximum.reduceat(similarity[said], said_starts)

    said_pairs = _pairs(spoken[said], turn_of, len(vocabulary))
    read_pairs = _pairs(read, text_of, len(vocabulary))
    known = np.unique(said_pairs)
    slots = np.searchsorted(known, read_pairs).clip(max=len(known) - 1)
    slots[(known[slots] != read_pairs) | (read_pairs < 0)] = len(known)
    pair_in_turn = _table(turn_of, np.searchsorted(known, said_pairs), len(known) + 1)
    pair_in_text = _table(text_of, slots, len(known) + 1)

    features = [
        turn_shares[:, spoken] @ best_in_text,
        turn_shares @ in_text.T,
        best_in_turn @ text_shares.T,
        in_turn @ text_shares.T,
        np.log1p(pair_in_turn @ pair_in_text.T) / 2,
    ]
    return np.stack(features, axis=-1)


def _flatten(sequences: Sequence[Tokens]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All tokens in a row, where each sequence starts, and each token's sequence."""
    lengths = np.fromiter(map(len, sequences), np.int64)
    tokens = np.fromiter(itertools.chain.from_iterable(sequences), np.int64)
    return tokens, lengths.cumsum() - lengths, np.repeat(np.arange(len(sequences)), lengths)


def _pairs(tokens: np.ndarray, owners: np.ndarray, base: int) -> np.ndarray:
    """A code for each token with the next, or -1 at the end of a sequence."""
    codes = tokens * base + np.roll(tokens, -1)
    return np.where(np.diff(owners, append=-1) == 0, codes, -1)


def _table(owners: np.ndarray, items: np.ndarray, width: int) -> np.ndarray:
    table = np.zeros((owners[-1] + 1, width), np.float32)
    table[owners, items] = 1
    return table


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=1, keepdims=True)
