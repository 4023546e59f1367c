"""What a trained model needs to know about itself. It is stored beside the weights."""

import dataclasses

DEFAULT_ENCODER = "ibm-granite/granite-embedding-small-english-r2"  # of the search
DEFAULT_HEAD_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"  # cheaper to train
DEFAULT_VERIFIER = "cross-encoder/nli-MiniLM2-L6-H768"
DEFAULT_THRESHOLD = 0.55  # of confidence; declines over four in five unanswerable questions
TURNS = 7  # the most that the search reads
ATTENTIONS = ("dot", "bilinear", "outer")
DTYPES = ("auto", "float32", "bfloat16", "int8")
DILATIONS = (1, 1, 2, 4)  # of the convolutions along a document
BELIEFS = 4  # figures on each turn's predicted grounding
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
    centroid_weight: float
    head_weight: float
    respell: bool

    @property
    def uses_centroids(self) -> bool:
        """They take encodings that training leaves alone."""
        return self.centroid_weight > 0 and not self.shared_encoder
