"""The topic-aware head, for inference. `targ_jax.model` has the same names, and the reasons."""

import torch
from torch import Tensor, nn
from torch.nn import Linear

from targ_jax.encoding.tokens import Marker
from targ_jax.pytorch.layers import join, masked, neighbour, reaches, with_neighbours
from targ_jax.selection.candidates import CONTEXT, TEXT, TOPIC
from targ_jax.selection.layout import IN_DOCUMENT
from targ_jax.selection.overlap import OVERLAP_FEATURES, SHARE_OF_TEXT, SHARE_OF_TURN
from targ_jax.selection.queries import (
    FACTOID_FEATURES,
    PAIR_FEATURES,
    PRIORS,
    TURN_FEATURES,
    Features,
)
from targ_jax.settings import (
    BELIEFS,
    DILATIONS,
    ModelSettings,
)


class Head(nn.Module):
    """Holds the tensors of `head.safetensors`."""

    def __init__(
        self, settings: ModelSettings, text_width: int, generator_width: int | None
    ) -> None:
        super().__init__()
        self.markers = nn.Parameter(torch.zeros(len(Marker), text_width))
        self.ensemble = Ensemble(settings, text_width)
        if generator_width:
            self.bridge = Bridge(self.ensemble.state_width, generator_width)


class Ensemble(nn.Module):
    """Several members, as one whose parameters all have a leading axis."""

    def __init__(self, settings: ModelSettings, text_width: int) -> None:
        super().__init__()
        self.members = Member(settings, text_width)
        self.state_width = settings.members * self.members.state_width
        for parameter in self.members.parameters():
            parameter.data = torch.stack([parameter.data] * settings.members)

    def forward(self, turns: Tensor, factoids: Tensor, features: Features) -> tuple[Tensor, ...]:
        """What `Member` gives, pooled over the members."""

        def find(parameters: dict[str, Tensor]) -> tuple[Tensor, ...]:
            return torch.func.functional_call(self.members, parameters, (turns, factoids, features))

        spans, seeks, attention, states = torch.vmap(find)(dict(self.members.named_parameters()))
        settings, spans = self.members.settings, _normalised(spans.logsumexp(0))
        if settings.uses_centroids:
            cosines = torch.einsum("bd,bkd->bk", turns[:, 0], factoids[:, :, CONTEXT])
            fit = settings.head_weight * spans[..., 0] + settings.centroid_weight * cosines
            single = _shared_out(spans[..., 0], fit, features.faq_topics)
            spans = join(single[..., None], spans[..., 1:])
        return spans, seeks.mean(0), attention.mean(0), join(*states)


class Member(nn.Module):
    """Equations (1) to (7), with the additions."""

    def __init__(self, settings: ModelSettings, text_width: int) -> None:
        super().__init__()
        self.settings = settings
        width, rank = settings.width, settings.text_rank
        turn_width, factoid_width = rank + TURN_FEATURES, rank + FACTOID_FEATURES + 2
        self.turn_text, self.factoid_text = Linear(text_width, rank), Linear(text_width, rank)
        self.grounder = Grounder(settings, turn_width, factoid_width)
        self.topic, self.mode = Linear(text_width, width), Linear(1, width)
        self.position = nn.Parameter(torch.zeros(settings.history_turns, width))
        self.attention = TopicAttention(settings.attentions, width)
        self.interaction = Interaction(rank, width)
        self.state_width = max(len(settings.attentions), 1) * width
        if settings.token_evidence:
            self.evidence = Linear(width + BELIEFS, width)
            self.merge = Linear(self.state_width + factoid_width + 2 * (width + BELIEFS), width)
            self.modulate = Linear(2 * turn_width, 2 * width)
            self.state_width = width
            self.prior = nn.Parameter(torch.zeros(PRIORS))
        self.spans = Spans(settings, self.state_width)
        if settings.detection:
            self.detector = Detector(text_width, settings.token_evidence)

    def forward(self, turns: Tensor, factoids: Tensor, features: Features) -> tuple[Tensor, ...]:
        """Span log-probabilities, detection logits, attention weights, and the states K."""
        texts = factoids[:, :, TEXT]
        cosines = torch.einsum("bjd,bkfd->bjkf", turns, factoids)
        s_u, s_k = self.turn_text(2 * turns), self.factoid_text(2 * texts)
        ahead = (texts * neighbour(texts, features.follows, 1)).sum(-1, keepdim=True)
        turn_traits = join(s_u, features.turns) * features.turn_mask[..., None]
        factoid_traits = join(s_k, features.factoids, ahead, neighbour(ahead, features.follows, -1))

        matches, grounding = self.grounder(cosines, turn_traits, factoid_traits, features)
        t_k = self.topic(factoids[:, :, TOPIC])
        t_u = grounding.exp() @ t_k + self.mode(features.turns[..., :1]) + self.position
        attention = self.attention(t_u, t_k, features.turn_mask)

        if self.settings.token_evidence:
            evidence = join(matches, _beliefs(grounding, features))
            evidence = evidence * features.turn_mask[..., None, None]
            extra = self.evidence(evidence) + 0.3 * self.position[:, None]
            states = _attend(attention, self.interaction(s_u, s_k, extra))
            states = self.merge(join(states, factoid_traits, evidence[:, 0], evidence[:, 1]))
            gain, shift = self.modulate(turn_traits[:, :2].flatten(1))[:, None].chunk(2, dim=-1)
            states = states * (1 + gain) + shift
        else:
            states = _attend(attention, self.interaction(s_u, s_k, 0.0))
        spans, states = self.spans(states, features)
        if self.settings.token_evidence:
            spans = _normalised(spans + (features.priors @ self.prior)[..., None])

        seeks = turns.new_full((len(turns),), torch.inf)
        if self.settings.detection:
            seeks = self.detector(turns[:, 0], cosines[:, 0], features)
        return spans, seeks, attention, states


class Grounder(nn.Module):
    def __init__(self, settings: ModelSettings, turn_width: int, factoid_width: int) -> None:
        super().__init__()
        self.settings, width = settings, settings.width
        self.compare = Linear(2 * (3 + PAIR_FEATURES * settings.token_evidence), width)
        if settings.token_evidence:
            self.turn, self.factoid = Linear(turn_width, width), Linear(factoid_width, width)
        if settings.span_context:
            self.context = Linear(3 * width, width)
        self.score = Linear(width, 1)

    def forward(
        self, cosines: Tensor, turns: Tensor, factoids: Tensor, features: Features
    ) -> tuple[Tensor, Tensor]:
        valid, parts = features.candidate_mask[:, None], []
        for measures in [cosines, features.pairs] if self.settings.token_evidence else [cosines]:
            best = torch.where(valid[..., None], measures, -1).amax(2, keepdim=True)
            parts += [measures, measures - best]
        matches = self.compare(3 * join(*parts))
        if self.settings.token_evidence:
            matches = matches + self.turn(turns)[:, :, None] + self.factoid(factoids)[:, None]
        matches = matches.relu()
        if self.settings.span_context:
            windows = with_neighbours(matches, features.follows[:, None], 1)
            matches = matches + self.context(windows).relu()
        return matches, masked(self.score(matches)[..., 0], valid).log_softmax(-1)


class DotAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.turn, self.factoid = Linear(width, width), Linear(width, width)
        self.w_d = Linear(width, 1)

    def forward(self, t_u: Tensor, t_k: Tensor) -> Tensor:
        return self.w_d((self.turn(t_u)[:, :, None] + self.factoid(t_k)[:, None]).tanh())[..., 0]


class BilinearAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.w_b = Linear(width, width)

    def forward(self, t_u: Tensor, t_k: Tensor) -> Tensor:
        return t_u @ self.w_b(t_k).mT * t_u.shape[-1] ** -0.5


class OuterAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.w_o = nn.Parameter(torch.zeros(width))

    def forward(self, t_u: Tensor, t_k: Tensor) -> Tensor:
        return (t_u * self.w_o) @ t_k.mT


class TopicAttention(nn.Module):
    def __init__(self, kinds: tuple[str, ...], width: int) -> None:
        super().__init__()
        classes = {"dot": DotAttention, "bilinear": BilinearAttention, "outer": OuterAttention}
        self.kinds = nn.ModuleDict({kind: classes[kind](width) for kind in kinds})

    def forward(self, t_u: Tensor, t_k: Tensor, turn_mask: Tensor) -> Tensor:
        logits = [kind(t_u, t_k) for kind in self.kinds.values()]
        logits = logits or [t_u.new_zeros(*t_u.shape[:2], t_k.shape[1])]
        return masked(torch.stack(logits, 1), turn_mask[:, None, :, None]).softmax(2)


class Interaction(nn.Module):
    def __init__(self, rank: int, width: int) -> None:
        super().__init__()
        self.turn, self.factoid = Linear(rank, width), Linear(rank, width)
        self.b_f, self.v_f = nn.Parameter(torch.zeros(width)), Linear(width, width)

    def forward(self, s_u: Tensor, s_k: Tensor, evidence: Tensor | float) -> Tensor:
        product = self.turn(s_u)[:, :, None] * self.factoid(s_k)[:, None]
        return self.v_f((product + evidence + self.b_f).tanh())


class Spans(nn.Module):
    def __init__(self, settings: ModelSettings, width: int) -> None:
        super().__init__()
        self.settings = settings
        self.boundaries = Linear(width, 2)
        if settings.span_context:
            self.gather = nn.ModuleList(Linear(3 * width, width) for _ in DILATIONS)
            self.mix = nn.ModuleList(Linear(width, width) for _ in DILATIONS)
            self.first, self.last = Linear(width, width), Linear(width, width)
            self.length = nn.Parameter(torch.zeros(settings.max_span_factoids, width))
            self.score = Linear(width, 1)

    def forward(self, states: Tensor, features: Features) -> tuple[Tensor, Tensor]:
        extras = range(self.settings.max_span_factoids)
        if self.settings.span_context:
            for gather, mix, step in zip(self.gather, self.mix, DILATIONS, strict=True):
                states = states + mix(
                    gather(with_neighbours(states, features.follows, step)).relu()
                )
        valid = features.candidate_mask[..., None]
        start, end = masked(self.boundaries(states), valid).log_softmax(1).unbind(2)
        scores = torch.stack([start + end.roll(-extra, 1) for extra in extras], 2)
        valid = valid & torch.stack([reaches(features.follows, extra) for extra in extras], 2)
        if not self.settings.span_context:
            return masked(scores, valid), states
        first, last = self.first(states), self.last(states)
        whole = torch.stack([first + last.roll(-extra, 1) for extra in extras], 2) + self.length
        scores = masked(scores + self.score(whole.relu())[..., 0], valid)
        return _normalised(scores), states


class Detector(nn.Module):
    def __init__(self, text_width: int, token_evidence: bool) -> None:
        super().__init__()
        self.wording = Linear(text_width, 1)
        self.in_play = Linear(FACTOID_FEATURES, 1) if token_evidence else None

    def forward(self, turn: Tensor, cosines: Tensor, features: Features) -> Tensor:
        logit = self.wording(20 * turn)[:, 0]
        if self.in_play is None:
            return logit
        overlap = features.pairs[:, 0, :, CONTEXT * OVERLAP_FEATURES :]
        in_document = features.factoids[..., IN_DOCUMENT] > 0
        shared = torch.where(in_document, overlap[..., SHARE_OF_TURN], overlap[..., SHARE_OF_TEXT])
        fit = (
            10 * (cosines[..., CONTEXT] + shared - 1) + self.in_play(3 * features.factoids)[..., 0]
        )
        return logit + torch.where(features.candidate_mask, fit, -30).amax(1)


class Bridge(nn.Module):
    """Equation (8) on the best span, projected for the generator."""

    def __init__(self, width: int, generator_width: int) -> None:
        super().__init__()
        self.convolution, self.projection = Linear(3 * width, width), Linear(width, generator_width)

    def forward(self, states: Tensor, spans: Tensor) -> tuple[Tensor, Tensor]:
        choice, lengths = spans.flatten(1).argmax(1, keepdim=True), spans.shape[2]
        steps = torch.arange(lengths, device=states.device)
        places = (choice // lengths + steps).clamp(max=states.shape[1] - 1)
        span, mask = states.take_along_dim(places[..., None], 1), steps <= choice % lengths
        summary = masked(self.convolution(with_neighbours(span, mask, 1)), mask[..., None]).amax(1)
        slots = torch.cat([summary[:, None], span], 1)
        return 0.1 * self.projection(slots.tanh()), join(mask[:, :1], mask)


def _normalised(spans: Tensor) -> Tensor:
    return spans.flatten(1).log_softmax(1).view_as(spans)


def _shared_out(scores: Tensor, fit: Tensor, topics: Tensor) -> Tensor:
    def topic_total(x: Tensor) -> Tensor:
        return masked(x[:, None], topics[:, :, None] == topics[:, None]).logsumexp(2)

    return torch.where(topics > 0, topic_total(scores) + fit - topic_total(fit), scores)


def _beliefs(grounding: Tensor, features: Features) -> Tensor:
    probability = grounding.exp()
    place = torch.arange(probability.shape[-1]).to(probability)
    in_document = features.factoids[:, None, :, IN_DOCUMENT]
    earlier = probability @ (place - place[:, None]).sign() * in_document
    nearby = probability @ (2 * 0.85 ** (place - place[:, None]).abs()) * in_document
    return torch.stack([3 * probability, grounding.clamp(min=-10) / 5, earlier, nearby], -1)


def _attend(weights: Tensor, interaction: Tensor) -> Tensor:
    return torch.einsum("bajk,bjkw->bkaw", weights, interaction).flatten(2)
