"""Every setting of a run, with its default. The files in `configs/` override a few."""

import importlib.util
from typing import Any

from ml_collections import ConfigDict

from targ_jax.errors import TargError
from targ_jax.settings import (
    ATTENTIONS,
    DEFAULT_ENCODER,
    DEFAULT_HEAD_ENCODER,
    DEFAULT_THRESHOLD,
    DEFAULT_VERIFIER,
    TURNS,
    ModelSettings,
)

# All of BART, trained on the likelihood of the replies as they are, and so searched with beams.
FULL_GENERATOR: dict[str, object] = {
    "generator_encoder_layers": 99,
    "generator_decoder_layers": 99,
    "train.phrase_weight": 0.0,
    "train.common_tokens": 1_000_000,
    "train.check_replies": False,
    "train.one_closing": False,
    "train.generator_learning_rate": 1e-4,
}
_WHOLE_BART = FULL_GENERATOR | {"reply.max_tokens": 96}  # which writes each reply to its end
# Each variant of the method is a few changes to the config it is applied to.
VARIANTS: dict[str, dict[str, object]] = {
    "default": {},
    "dot": {"model.attentions": ("dot",)},
    "bilinear": {"model.attentions": ("bilinear",)},
    "outer": {"model.attentions": ("outer",)},
    "no_attention": {"model.attentions": ()},
    "no_pretraining": {
        "pretrained_encoder": False,
        "model.shared_encoder": True,  # or the knowledge's encoder would stay random
        "train.intent_weight": 0.0,
        "train.frozen": ("generator.encoder.",),
    },
    "full_generator": _WHOLE_BART,
    "paper": {
        "encoder": "facebook/bart-base",
        "search_encoder": DEFAULT_ENCODER,  # which here only makes the shortlist
        "model.members": 1,
        "model.width": 128,
        "model.text_rank": 128,
        "model.respell": False,
        "model.shared_encoder": True,
        "model.token_evidence": False,
        "model.span_context": False,
        "train.head_learning_rate": 1e-3,
        "train.vary_dialogues": False,
        "train.intent_weight": 0.0,
        **_WHOLE_BART,
        "train.frozen": ("generator.encoder.",),
    },
}


def base_config() -> ConfigDict:
    """The defaults, locked so that a misspelt field is an error."""
    config = ConfigDict()
    config.name = "run"  # the run's folder is runs/NAME unless --workdir says otherwise
    config.seed = 0

    config.dataset = "dstc9"  # dstc9, doc2dial or custom
    config.data_dir = ""  # a local copy of a benchmark; if empty, it is downloaded
    config.knowledge = ""  # custom: a file or folder of FAQs or documents
    config.strict = False  # custom: a file or row that cannot be read is an error, not skipped
    config.columns = ()  # custom: the tables' own names for columns, as "question=Frage"
    config.encoding = "UTF-8"  # custom: of text files that do not state their own
    config.dialogues = ""  # custom: conversations as JSON Lines or a table, if there are any
    config.questions = ""  # custom: labelled ones, as for `evaluate`, to score before and after
    config.extra = ""  # a folder of more turns and replies, for when the training split is small
    config.validation_split = "val"  # chooses the best checkpoint
    config.eval_splits = ("val",)  # predicted and scored after training

    # Each is a hub name or a folder. If `encoder` is empty, the two get their own defaults.
    config.encoder = ""  # of the head, and of the search too unless that has its own
    config.search_encoder = ""  # never trained
    config.pretrained_encoder = True
    config.verifier = DEFAULT_VERIFIER  # checks the generator's replies; never trained
    config.generator = "facebook/bart-base"  # a BART; if empty, replies quote their evidence
    # The most layers that it keeps. With 0, few if there are enough replies to retrain it, or all.
    config.generator_encoder_layers = 0
    config.generator_decoder_layers = 0
    config.init_from = ""  # a trained model folder, which replaces the seven above and `model`

    config.model = model = ConfigDict()
    model.members = 2  # selection heads, whose probabilities are averaged
    model.width = 32  # of each
    model.text_rank = 8  # of its view of each text's encoding
    model.history_turns = 6  # that the topic attention reads
    model.source_turns = 2  # that the generator reads
    model.candidates = 128  # factoids scored for a turn
    model.max_span_factoids = 5
    model.attentions = ATTENTIONS
    model.token_evidence = True  # the search's score, word overlap, names and predicted grounding
    model.span_context = True  # neighbouring factoids inform each other, and spans score whole
    model.centroid_weight = 0.0  # if not 0, a topic's FAQs rank by likeness to their centroids
    model.head_weight = 0.4  # beside that, of the heads' own ranking
    model.respell = False  # if on, it reads an unknown word as the nearest one of the knowledge
    model.detection = True  # if off, every turn is taken to seek the knowledge
    model.shared_encoder = False  # if on, the knowledge too is encoded by the encoder in training

    config.train = train = ConfigDict()
    train.selection_epochs = 2  # passes that leave the generator out, which are much cheaper
    train.joint_epochs = 2
    train.device_batch_size = 16  # examples at most, for each device and accumulation step
    train.accumulation_steps = 1
    train.selection_weight = 0.5  # the paper's lambda
    train.grounding_weight = 1.0  # of the earlier turns' grounding, within the selection loss
    train.phrase_weight = 0.9  # of whole phrases, in the generation loss; it suits greedy search
    train.common_tokens = 4096  # that the generation loss scores, besides those of the replies
    train.check_replies = True  # a reply that the check refuses is learnt as the check repairs it
    train.one_closing = False  # the questions that end replies are all learnt as the most typical
    train.intent_weight = 0.0  # in detection, of a classifier that also learns from loaded FAQs
    train.extra_replies = True  # if off, only the turns of `extra` are used
    train.knowledge_examples = 0  # made from the knowledge itself, for each epoch
    train.vary_dialogues = False  # also asks other FAQs within them, and cuts some short
    train.head_learning_rate = 1e-2
    train.encoder_learning_rate = 5e-5
    train.generator_learning_rate = 3e-4
    train.warmup_fraction = 0.06
    train.head_weight_decay = 0.4
    train.weight_decay = 0.01  # of the pretrained parts
    train.max_gradient_norm = 1.0
    train.dropout = 0.1
    train.frozen = ("generator.encoder.",)  # prefixes of parameter names
    train.validation_examples = 1024  # that choose the checkpoint; with 0, the last one is taken

    config.reply = reply = ConfigDict()
    reply.selector = "head"  # or "search", or "best" for whichever does better on validation
    reply.detection_threshold = DEFAULT_THRESHOLD  # a turn with less confidence is declined
    reply.seeking_threshold = 0.5  # of the detector, in a benchmark's predictions
    reply.search_turns = TURNS  # that the search reads where a head selects; fewer take less time
    reply.beams = 0  # with 0, one after training on phrases, and otherwise four
    reply.max_tokens = 96
    reply.length_penalty = 1.0
    reply.common_tokens = 4096  # usable besides those of the training replies and the source

    config.runtime = runtime = ConfigDict()
    runtime.dtype = "auto"  # of matrix products: auto, float32 or bfloat16
    runtime.shard_parameters = False
    runtime.remat = False
    runtime.tensorboard = False  # also log to the run's tensorboard/; needs that extra
    runtime.log_every_steps = 10
    runtime.checkpoint_every_steps = 500
    return config.lock()


def with_variant(config: ConfigDict, variant: str) -> ConfigDict:
    """Applies one of `VARIANTS`, as `--config=FILE:VARIANT` asks."""
    if variant not in VARIANTS:
        raise TargError(f"config variant {variant!r} is not one of {', '.join(VARIANTS)}")
    config.update_from_flattened_dict(VARIANTS[variant])
    if variant != "default":
        config.name = f"{config.name}_{variant}"
    return config


def model_settings(config: ConfigDict) -> ModelSettings:
    return ModelSettings(**config.model)


def encoder_names(config: ConfigDict) -> tuple[str, str]:
    """The head's and the search's, with the defaults filled in."""
    search = config.search_encoder or config.encoder or DEFAULT_ENCODER
    return config.encoder or DEFAULT_HEAD_ENCODER, search


def flatten(fields: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested fields under their dotted names."""
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        name = prefix + name
        flat |= flatten(value, name + ".") if isinstance(value, dict) else {name: value}
    return flat


def validate(config: ConfigDict) -> None:
    """Refuses a config that cannot work, before anything is loaded or compiled."""

    def require(field: str, holds: bool, wanted: str) -> None:
        if not holds:
            raise TargError(f"config.{field} is {config[field]!r}, but must be {wanted}")

    for field, choices in _CHOICES.items():
        require(field, config[field] in choices, f"one of {', '.join(choices)}")
    for (low, high), fields in _RANGES.items():
        for field in fields:
            wanted = f"from {low} to {high}" if high else f"{low} or more"
            require(field, low <= config[field] <= (high or float("inf")), wanted)
    model, train = config.model, config.train
    require("model.attentions", set(model.attentions) <= set(ATTENTIONS), f"among {ATTENTIONS}")
    require("model.candidates", model.candidates >= model.max_span_factoids, "a whole span or more")
    require("train.joint_epochs", train.joint_epochs + train.selection_epochs > 0, "1 or more")
    require("knowledge", bool(config.knowledge) == (config.dataset == "custom"), _CUSTOM_ONLY)
    fits = not train.intent_weight or (model.detection and not model.shared_encoder)
    require("train.intent_weight", fits, "0 with a shared encoder or no detection")
    installed = not config.runtime.tensorboard or bool(importlib.util.find_spec("tensorboardX"))
    require("runtime.tensorboard", installed, "off unless tensorboardX is installed")
    for field in ("dialogues", "questions"):
        require(field, not config[field] or config.dataset == "custom", _CUSTOM_ONLY)


_CUSTOM_ONLY = "given with configs/custom.py, and only there"
_CHOICES = {
    "dataset": ("dstc9", "doc2dial", "custom"),
    "reply.selector": ("head", "search", "best"),
    "runtime.dtype": ("auto", "float32", "bfloat16"),
}
_RANGES: dict[tuple[int, int | None], list[str]] = {
    (0, None): [
        *("seed", "train.selection_epochs", "train.joint_epochs", "train.knowledge_examples"),
        *("train.head_learning_rate", "train.encoder_learning_rate", "train.grounding_weight"),
        *("train.generator_learning_rate", "train.weight_decay", "train.head_weight_decay"),
        *("train.max_gradient_norm", "model.centroid_weight", "model.head_weight"),
        *("generator_encoder_layers", "generator_decoder_layers", "reply.beams"),
        "train.validation_examples",
    ],
    (1, None): [
        *("model.members", "model.width", "model.text_rank", "model.source_turns"),
        "model.max_span_factoids",
        *("train.device_batch_size", "train.accumulation_steps"),
        *("runtime.log_every_steps", "runtime.checkpoint_every_steps"),
    ],
    (0, 1): [
        *("train.selection_weight", "train.warmup_fraction", "train.dropout"),
        *("reply.detection_threshold", "reply.seeking_threshold"),
        *("train.phrase_weight", "train.intent_weight"),
    ],
    (4, None): ["train.common_tokens", "reply.common_tokens"],  # BART's special tokens come first
    (1, TURNS): ["reply.search_turns"],
    (2, 64): ["model.history_turns"],
    (2, 512): ["reply.max_tokens"],
}
