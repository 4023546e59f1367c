"""Decides whether the newest turn seeks the knowledge."""

import jax
import jax.numpy as jnp
from flax import nnx

from targ_jax.model.head_layers import Dense, largest
from targ_jax.selection.candidates import CONTEXT
from targ_jax.selection.layout import IN_DOCUMENT
from targ_jax.selection.overlap import OVERLAP_FEATURES, SHARE_OF_TEXT, SHARE_OF_TURN
from targ_jax.selection.queries import FACTOID_FEATURES, Features


class Detector(nnx.Module):
    """Adds what the turn sounds like to how well the best candidate fits it.

    The second part carries over to new domains, where the first knows none of the questions. Its
    weights are fixed: in training the first part alone suffices, so they would never be learnt.
    """

    def __init__(self, text_width: int, token_evidence: bool, rngs: nnx.Rngs) -> None:
        self.token_evidence = token_evidence
        self.wording = Dense(text_width, 1, rngs)
        if token_evidence:
            self.in_play = Dense(FACTOID_FEATURES, 1, rngs)

    def __call__(self, turn: jax.Array, cosines: jax.Array, features: Features) -> jax.Array:
        """The newest turn [B, D] and its cosines [B, K, 3] give logits [B]."""
        logit = self.wording(20 * turn)[:, 0]
        if not self.token_evidence:
            return logit
        overlap = features.pairs[:, 0, :, CONTEXT * OVERLAP_FEATURES :]
        # A turn should hold most of an FAQ's question, but a sentence most of the turn.
        in_document = features.factoids[..., IN_DOCUMENT] > 0
        shared = jnp.where(in_document, overlap[..., SHARE_OF_TURN], overlap[..., SHARE_OF_TEXT])
        fit = (
            10 * (cosines[..., CONTEXT] + shared - 1) + self.in_play(3 * features.factoids)[..., 0]
        )
        return logit + largest(jnp.where(features.candidate_mask, fit, -30), axis=1)
