"""One topic-aware head: from encoded turns and factoids to a span, and whether one is needed."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx

from targ_jax.model.detector import Detector
from targ_jax.model.grounding import Grounder, beliefs
from targ_jax.model.head_layers import Dense, jitter, join, neighbour
from targ_jax.model.layers import dropout, split_key
from targ_jax.model.spans import Spans
from targ_jax.model.topic_attention import Interaction, TopicAttention, attend
from targ_jax.selection.candidates import TEXT, TOPIC
from targ_jax.selection.queries import FACTOID_FEATURES, TURN_FEATURES, Features
from targ_jax.settings import BELIEFS, ModelSettings

_DROPOUT = 0.2
_INITIAL_PRIOR = (1.0, 3.0)


class Selection(NamedTuple):
    """What the head finds."""

    spans: jax.Array  # [B, K, L]: log-probability of the span of l + 1 factoids from k
    seeks: jax.Array  # [B]: logit that the turn seeks the knowledge
    grounding: jax.Array  # [B, J, K]: log-probability that turn j was about factoid k
    attention: jax.Array  # [B, kinds, J, K]
    states: jax.Array  # [B, K, W]: the paper's K


class Member(nnx.Module):
    """Equations (1) to (7), and the additions that `ModelSettings` switches."""

    def __init__(self, settings: ModelSettings, text_width: int, rngs: nnx.Rngs) -> None:
        self.settings = settings
        width, rank = settings.width, settings.text_rank
        turn_width, factoid_width = rank + TURN_FEATURES, rank + FACTOID_FEATURES + 2
        self.turn_text = Dense(text_width, rank, rngs)
        self.factoid_text = Dense(text_width, rank, rngs)
        self.grounder = Grounder(settings, turn_width, factoid_width, rngs)
        self.topic = Dense(text_width, width, rngs)
        self.mode = Dense(1, width, rngs)
        self.position = nnx.Param(rngs.normal((settings.history_turns, width)))
        self.attention = TopicAttention(settings.attentions, width, rngs)
        self.interaction = Interaction(rank, width, rngs)
        self.state_width = max(len(settings.attentions), 1) * width
        if settings.token_evidence:
            self.evidence = Dense(width + BELIEFS, width, rngs)
            self.merge = Dense(
                self.state_width + factoid_width + 2 * (width + BELIEFS), width, rngs
            )
            self.modulate = Dense(2 * turn_width, 2 * width, rngs)
            self.state_width = width
            # It starts from the search's answer, and learns how far to depart from it.
            self.prior = nnx.Param(jnp.array(_INITIAL_PRIOR))
        else:
            # Equation (4) is then all that compares texts. With both sides alike and of unit
            # variance, it starts as their likeness. From small, unrelated weights it stays at 0.
            self.turn_text.weight[...] *= (3 * text_width) ** 0.5 / 2
            self.factoid_text = nnx.clone(self.turn_text)
            self.interaction.factoid = nnx.clone(self.interaction.turn)
        self.spans = Spans(settings, self.state_width, rngs)
        if settings.detection:
            self.detector = Detector(text_width, settings.token_evidence, rngs)

    def __call__(
        self,
        turns: jax.Array,  # [B, J, D]: unit encodings, newest first
        factoids: jax.Array,  # [B, K, 3, D]: those of each candidate's text, context and topic
        features: Features,
        key: jax.Array | None = None,
    ) -> Selection:
        keys = split_key(key, 5)
        if not self.settings.token_evidence:  # noise would drown the only evidence that it has
            keys[:2] = None, None
        texts = factoids[:, :, TEXT]
        cosines = jnp.einsum("bjd,bkfd->bjkf", turns, factoids)
        # Texts are read through a narrow, noisy opening, or the head learns the documents by heart.
        s_u = self.turn_text(dropout(2 * turns, _DROPOUT, keys[0]))
        s_k = jitter(self.factoid_text(2 * texts), 0.3, keys[1])
        ahead = (texts * neighbour(texts, features.follows, 1)).sum(-1, keepdims=True)
        traits = join(features.factoids, ahead, neighbour(ahead, features.follows, -1))
        turn_traits = join(s_u, features.turns) * features.turn_mask[..., None]
        factoid_traits = join(s_k, jitter(traits, 0.1, keys[2]))

        # A turn's topic is never given: it is that of the factoids it was probably about.
        matches, grounding = self.grounder(cosines, turn_traits, factoid_traits, features)
        t_k = self.topic(factoids[:, :, TOPIC])
        t_u = jnp.exp(grounding) @ t_k + self.mode(features.turns[..., :1]) + self.position[...]
        attention = self.attention(t_u, t_k, features.turn_mask)

        if self.settings.token_evidence:
            evidence = join(matches, beliefs(grounding, features))
            evidence *= features.turn_mask[..., None, None]
            extra = self.evidence(evidence) + 0.3 * self.position[...][:, None]
            states = attend(attention, self.interaction(s_u, s_k, extra))
            # The last exchange is always heard, and its kind ("yes", a question) steers the rest.
            states = self.merge(join(states, factoid_traits, evidence[:, 0], evidence[:, 1]))
            steering = self.modulate(join(turn_traits[:, 0], turn_traits[:, 1]))[:, None]
            gain, shift = jnp.split(steering, 2, axis=-1)
            states = dropout(states * (1 + gain) + shift, _DROPOUT, keys[3])
        else:
            states = attend(attention, self.interaction(s_u, s_k, 0.0))
        spans, states = self.spans(states, features, keys[4])
        if self.settings.token_evidence:
            prior = features.priors @ self.prior[...]
            spans = jax.nn.log_softmax(spans + prior[..., None], axis=(1, 2))

        seeks = jnp.full(len(turns), jnp.inf)
        if self.settings.detection:
            seeks = self.detector(turns[:, 0], cosines[:, 0], features)
        return Selection(spans, seeks, grounding, attention, states)
