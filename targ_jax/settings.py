"""What a trained model needs to know about itself. It is stored beside the weights."""

import dataclasses

ATTENTIONS = ("dot", "bilinear", "outer")
DTYPES = ("auto", "float32", "bfloat16", "int8")
DILATIONS = (1, 1, 2, 4)  # of the convolutions along a document
BELIEFS = 4  # figures on each turn's predicted grounding
NAMED_WEIGHT = 6.0  # added to the logits of a topic that the newest turn names
HEAD_WEIGHT, GIST_WEIGHT = 0.4, 25.0  # in ranking the FAQs of one topic
IMPOSSIBLE = -1e9  # a logit


@dataclasses.dataclass(frozen=True)
class ModelSettings:
    """The `model` section of a config, which documents each field."""

    members: int
    width: int
    text_rank: int
    history_turns: int
    source_turns: int
    candidates: int
    max_span_factoids: int
    attentions: tuple[str, ...]
    token_evidence: bool
    span_context: bool
    detection: bool
    shared_encoder: bool

    @property
    def gists(self) -> bool:
        """Whether FAQs are read as gists, which takes encodings that training leaves alone."""
        return not self.shared_encoder
