"""A model's shape, read from config.json with the names and defaults of transformers."""

import dataclasses
import json
from pathlib import Path
from typing import NamedTuple

from targ_jax.errors import TargError

# Settings that would change the computation, and the one value of each that is implemented.
FIXED = {
    "activation_function": "gelu",
    "hidden_act": "gelu",
    "hidden_activation": "gelu",
    "position_embedding_type": "absolute",
    "tie_word_embeddings": True,
    "is_decoder": False,
    "normalize_before": False,
    **dict.fromkeys(["attention_bias", "mlp_bias", "norm_bias"], False),
    "rope_scaling": None,
}


class Shape(NamedTuple):
    """The sizes of one stack of layers."""

    width: int
    layers: int
    heads: int
    inner_width: int
    epsilon: float = 1e-5
    position_offset: int = 2  # BART never uses the first two rows of its position table
    embedding_scale: float = 1.0


@dataclasses.dataclass(frozen=True)
class BertConfig:
    """RoBERTa and XLM-R differ only in where their positions start."""

    model_type: str = "bert"
    vocab_size: int = 30522
    max_position_embeddings: int = 512
    hidden_size: int = 768
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    intermediate_size: int = 3072
    type_vocab_size: int = 2
    layer_norm_eps: float = 1e-12
    pad_token_id: int = 0

    @property
    def encoder(self) -> Shape:
        sizes = self.num_hidden_layers, self.num_attention_heads, self.intermediate_size
        offset = 0 if self.model_type == "bert" else self.pad_token_id + 1
        return Shape(self.hidden_size, *sizes, self.layer_norm_eps, offset)

    @property
    def max_tokens(self) -> int:
        return self.max_position_embeddings - self.encoder.position_offset


@dataclasses.dataclass(frozen=True)
class ModernBertConfig:
    model_type: str = "modernbert"
    vocab_size: int = 50368
    max_position_embeddings: int = 8192
    hidden_size: int = 768
    num_hidden_layers: int = 22
    num_attention_heads: int = 12
    intermediate_size: int = 1152
    norm_eps: float = 1e-5
    pad_token_id: int = 50283
    local_attention: int = 128
    layer_types: tuple[str, ...] = ()
    global_rope_theta: float = 160_000.0
    local_rope_theta: float = 10_000.0

    @property
    def encoder(self) -> Shape:
        sizes = self.num_hidden_layers, self.num_attention_heads, self.intermediate_size
        return Shape(self.hidden_size, *sizes, self.norm_eps, position_offset=0)

    @property
    def max_tokens(self) -> int:
        return self.max_position_embeddings


@dataclasses.dataclass(frozen=True)
class BartConfig:
    model_type: str = "bart"
    vocab_size: int = 50265
    max_position_embeddings: int = 1024
    d_model: int = 1024
    encoder_layers: int = 12
    encoder_attention_heads: int = 16
    encoder_ffn_dim: int = 4096
    decoder_layers: int = 12
    decoder_attention_heads: int = 16
    decoder_ffn_dim: int = 4096
    scale_embedding: bool = False
    normalize_before: bool = False  # only CTranslate2's converter reads it
    pad_token_id: int = 1
    bos_token_id: int = 0
    eos_token_id: int = 2
    decoder_start_token_id: int = 2

    @property
    def encoder(self) -> Shape:
        sizes = self.encoder_layers, self.encoder_attention_heads, self.encoder_ffn_dim
        scale = self.d_model**0.5 if self.scale_embedding else 1.0
        return Shape(self.d_model, *sizes, embedding_scale=scale)

    @property
    def decoder(self) -> Shape:
        sizes = self.decoder_layers, self.decoder_attention_heads, self.decoder_ffn_dim
        return Shape(self.d_model, *sizes)

    @property
    def max_tokens(self) -> int:
        return self.max_position_embeddings


Config = BertConfig | ModernBertConfig | BartConfig

_DEFAULTS: dict[str, Config] = {
    "bert": BertConfig(),
    "roberta": BertConfig("roberta", vocab_size=50265, pad_token_id=1),
    "xlm-roberta": BertConfig("xlm-roberta", pad_token_id=1),
    "modernbert": ModernBertConfig(),
    "bart": BartConfig(),
}


def read_config(folder: Path) -> Config:
    path = folder / "config.json"
    settings = read_json_object(path)
    kind = settings.get("model_type")
    if kind not in list(_DEFAULTS):
        raise TargError(f"{path}: model_type is {kind!r}, not one of {', '.join(_DEFAULTS)}")
    if kind == "modernbert":
        settings = _in_one_spelling(settings, path)
    for name, value in FIXED.items():
        if settings.get(name, value) != value:
            raise TargError(f"{path}: {name} is {settings[name]!r}; only {value!r} is supported")
    defaults = _DEFAULTS[kind]
    given = {name: settings[name] for name in vars(defaults) if settings.get(name) is not None}
    for name, value in given.items():
        expected = type(getattr(defaults, name))
        if not isinstance(value, int | float if expected is float else expected):
            raise TargError(f"{path}: {name} is {value!r}; expected {expected.__name__}")
    return dataclasses.replace(defaults, **given)


def _in_one_spelling(settings: dict, path: Path) -> dict:
    """A ModernBERT's settings, whether transformers 4 or 5 wrote them."""
    unread = ("position_embedding_type", "hidden_act")  # which some carry over from BERT
    settings = {name: value for name, value in settings.items() if name not in unread}
    layers = range(settings.get("num_hidden_layers", ModernBertConfig.num_hidden_layers))
    every = settings.get("global_attn_every_n_layers", 3)
    kinds = ["sliding_attention" if number % every else "full_attention" for number in layers]
    settings["layer_types"] = tuple(settings.get("layer_types") or kinds)
    for kind, rope in (settings.get("rope_parameters") or {}).items():
        if rope.get("rope_type", "default") != "default":
            raise TargError(
                f"{path}: rope_type is {rope['rope_type']!r}; only 'default' is supported"
            )
        reach = "global" if kind == "full_attention" else "local"
        settings[f"{reach}_rope_theta"] = rope.get("rope_theta")
    return settings


def write_config(config: Config, stock_class: str, folder: Path) -> None:
    settings = {"architectures": [stock_class], "dtype": "float32", **vars(config)}
    (folder / "config.json").write_text(json.dumps(settings, indent=2) + "\n")


def read_json_object(path: Path) -> dict:
    try:
        settings = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise TargError(f"{path}: cannot be read as JSON ({error})") from error
    if not isinstance(settings, dict):
        raise TargError(f"{path}: expected a JSON object")
    return settings
