"""Equations (11) to (13): lambda * selection + (1 - lambda) * generation.

Each figure is a sum over a pack, divided last by its count over the whole step, so that the way
examples fall into packs, devices and rounds does not change the loss.
"""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import optax

from targ_jax.model.layers import split_key
from targ_jax.model.targ import TargModel
from targ_jax.training.packs import Pack, Replies

Figures = dict[str, jax.Array]

_GROUNDING_FADE = 0.6  # each turn's grounding counts this much of the next newer one's
_PHRASE_TOKENS = 4


def sums(
    model: TargModel, pack: Pack, encodings: jax.Array | None, key: jax.Array | None
) -> Figures:
    """One pack's losses and hits. `encodings` are of the texts that training leaves alone."""
    keys, targets = split_key(key, 4), pack.targets
    if pack.knowledge is not None:
        encodings = model.encode_knowledge(pack.knowledge, keys[1])
    assert encodings is not None
    if pack.turn_encodings is None:
        turns = model.encode_turns(pack.turns, keys[0])[pack.turn_texts]
    else:
        turns = encodings[pack.turn_encodings]
    ensemble = model.head.ensemble
    inputs = turns, encodings[pack.factoid_texts], pack.features
    each = ensemble(*inputs, keys[2])
    found = ensemble.pool(each, *inputs)

    # Each member has its own loss, or they would learn to lean on each other.
    spans = each.spans.mean(0).reshape(len(targets.span), -1)
    likelihood = jnp.take_along_axis(spans, targets.span[:, None], axis=1)[:, 0]
    cited = jnp.sum(each.grounding.mean(0), -1, where=targets.grounding)
    cited /= targets.grounding.sum(-1).clip(min=1)
    chosen = found.spans.reshape(spans.shape).argmax(1)
    figures = {
        "span_loss": -likelihood.sum(where=targets.has_span),
        "span_accuracy": jnp.sum(targets.has_span & (chosen == targets.span)),
        "grounding_loss": -jnp.sum(cited * _GROUNDING_FADE ** jnp.arange(cited.shape[1])),
    }
    if ensemble.settings.detection:
        losses = optax.sigmoid_binary_cross_entropy(each.seeks, targets.seeks).mean(0)
        figures["detection_loss"] = losses.sum(where=targets.present)
        right = (found.seeks > 0) == targets.seeks
        figures["detection_accuracy"] = jnp.sum(targets.present & right)
    if pack.replies is not None:
        prefix, mask = model.head.prefix(found.states, targets.span)
        mask &= targets.has_span[:, None]
        figures |= _generation_sums(model, pack.replies, prefix, mask, keys[3])
    return {name: value.astype(jnp.float32) for name, value in figures.items()}


def counts(packs: Pack) -> Figures:
    """What the sums of any number of stacked packs are to be divided by."""
    totals = {"examples": packs.targets.present.sum(), "spans": packs.targets.has_span.sum()}
    if packs.replies is not None:
        totals["tokens"] = (packs.replies.labels >= 0).sum()
    return totals


def means(
    sums: Mapping[str, Any],
    counts: Mapping[str, Any],
    selection_weight: float,
    grounding_weight: float,
    phrase_weight: float,
) -> dict[str, Any]:
    """Divides, and adds the selection loss and the joint loss. Takes arrays or plain numbers."""
    divisors = {
        "span": "spans",
        "grounding": "spans",
        "detection": "examples",
        "generation": "tokens",
        "phrase": "tokens",
    }
    figures = {}
    for name, total in sums.items():
        count = counts[divisors[name.partition("_")[0]]]
        figures[name] = total / (count + (count == 0))
    selection = figures["span_loss"] + grounding_weight * figures["grounding_loss"]
    selection += figures.get("detection_loss", 0.0)
    generation = (1 - phrase_weight) * figures.get("generation_loss", 0.0)
    generation += phrase_weight * figures.get("phrase_loss", 0.0)
    loss = selection_weight * selection + (1 - selection_weight) * generation
    return figures | {"selection_loss": selection, "loss": loss}


def _generation_sums(
    model: TargModel,
    replies: Replies,
    prefix: jax.Array,
    prefix_mask: jax.Array,
    key: jax.Array | None,
) -> Figures:
    bart, target, keys = model.generator, replies.target, split_key(key, 2)
    assert bart
    owners = replies.members - 1
    prefix = prefix[owners].reshape(len(owners), -1, bart.width)
    prefix_segments = (prefix_mask[owners] * replies.members[..., None]).reshape(len(owners), -1)
    memory = jnp.concatenate([prefix, bart.encode(*replies.source, keys[0])], axis=1)
    segments = jnp.concatenate([prefix_segments, replies.source.segments], axis=1)

    inputs = jnp.where(target.positions == 0, bart.decoder_start_id, jnp.roll(target.ids, 1, 1))
    hidden = bart.decode(inputs, target.positions, target.segments, memory, segments, keys[1])
    logits, predicted = bart.logits(hidden, replies.vocabulary), replies.labels >= 0
    losses = optax.softmax_cross_entropy_with_integer_labels(logits, replies.labels.clip(min=0))
    losses = jnp.where(predicted, losses, 0)
    missed = _phrase_losses(losses, target.positions)
    return {"generation_loss": losses.sum(), "phrase_loss": missed.sum(where=predicted)}


def _phrase_losses(losses: jax.Array, positions: jax.Array) -> jax.Array:
    """The probability of missing any of the few tokens that end at each place.

    Likelihood spreads probability over every wording, and then needs beams to find a likely whole.
    This loss rewards putting it all on one, and credits a token with how sure its sequel is. That
    suits greedy search, which cannot look ahead.
    """
    behind = (jnp.roll(losses, back, 1) * (positions > back) for back in range(_PHRASE_TOKENS))
    return 1 - jnp.exp(-sum(behind))
