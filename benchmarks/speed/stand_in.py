"""A model of the real shapes with random weights, made with no network and no data."""

import json
from pathlib import Path

import numpy as np
import transformers
from flax import nnx
from ml_collections import ConfigDict

from benchmarks.scale import enlarged
from targ_jax import model_folder
from targ_jax.config import model_settings
from targ_jax.data.types import Knowledge
from targ_jax.encoding.architecture import (
    BartConfig,
    BertConfig,
    ModernBertConfig,
    read_json_object,
)
from targ_jax.encoding.hub import WEIGHTS, read_tensors
from targ_jax.generation.settings import Search
from targ_jax.model import store, weights
from targ_jax.model.bart import FlaxBart
from targ_jax.model.layers import Compute
from targ_jax.model.modernbert import ModernBert
from targ_jax.model.targ import Head, TargModel
from targ_jax.model.transformer import Encoder
from targ_jax.reading.knowledge import write_knowledge
from targ_jax.training.data import RunData
from targ_jax.training.starting import FEW_LAYERS

FACTOIDS = 12_039
MINI_LM = BertConfig(hidden_size=384, num_hidden_layers=6, intermediate_size=1536)
GRANITE = ModernBertConfig(
    hidden_size=384,
    num_hidden_layers=12,
    intermediate_size=1536,
    layer_types=("full_attention", "sliding_attention", "sliding_attention") * 4,
)
VERIFIER = BertConfig(model_type="roberta", num_hidden_layers=6)
BART_BASE = BartConfig(
    d_model=768,
    encoder_layers=6,
    encoder_attention_heads=12,
    encoder_ffn_dim=3072,
    decoder_layers=6,
    decoder_attention_heads=12,
    decoder_ffn_dim=3072,
)
_REPLY_TOKENS = 24  # a random model would never stop
_VOCABULARY = tuple(range(5000))


def write(config: ConfigDict, data: RunData, folder: Path) -> Knowledge:
    """Writes a model folder, and gives knowledge as large as that of DSTC9's test."""
    settings, rngs = model_settings(config), nnx.Rngs(0)
    encoder = Encoder(MINI_LM, Compute(), rngs=rngs)
    head = Head(settings, encoder.width, BART_BASE.d_model, rngs)
    bart = FlaxBart(BART_BASE, Compute(), rngs=rngs)
    bart.keep_layers(*FEW_LAYERS)
    model = TargModel(head, encoder, encoder, bart)
    search = Search(config.reply.beams or 1, _REPLY_TOKENS, 1.0, _REPLY_TOKENS - 1, _VOCABULARY)
    folder.mkdir()
    store.save(model, model_folder.Manifest(settings, search, detection_threshold=0), folder)
    searcher = ModernBert(GRANITE, Compute(), rngs=rngs)
    weights.save_encoder(searcher, folder / model_folder.SEARCH_ENCODER)
    _write_verifier(folder / model_folder.VERIFIER, rngs)
    write_knowledge(data.train.knowledge, folder / model_folder.KNOWLEDGE)

    texts = [f"{faq.topic} {faq.question} {faq.text}" for faq in data.train.knowledge]
    texts += [turn.text for example in data.train.examples for turn in example.dialogue.turns]
    for part, kind, size in (
        (model_folder.SEARCH_ENCODER, transformers.BertTokenizer, GRANITE.vocab_size),
        (model_folder.TURN_ENCODER, transformers.BertTokenizer, MINI_LM.vocab_size),
        (model_folder.KNOWLEDGE_ENCODER, transformers.BertTokenizer, MINI_LM.vocab_size),
        (model_folder.VERIFIER, transformers.BertTokenizer, VERIFIER.vocab_size),
        (model_folder.GENERATOR, transformers.BartTokenizer, BART_BASE.vocab_size),
    ):
        tokenizer = kind().train_new_from_iterator([texts], size, show_progress=False)
        tokenizer.add_tokens([f"<unused{n}>" for n in range(len(tokenizer), size)])
        tokenizer.save_pretrained(folder / part)
    return enlarged(data.train.knowledge, FACTOIDS)


def _write_verifier(folder: Path, rngs: nnx.Rngs) -> None:
    weights.save_encoder(Encoder(VERIFIER, Compute(), rngs=rngs), folder)
    tensors, settings = read_tensors(folder / WEIGHTS), read_json_object(folder / "config.json")
    for layer, outputs in (("dense", VERIFIER.hidden_size), ("out_proj", 2)):
        tensors[f"classifier.{layer}.weight"] = np.zeros((outputs, VERIFIER.hidden_size), "f4")
        tensors[f"classifier.{layer}.bias"] = np.zeros(outputs, "f4")
    weights.write_tensors(tensors, folder / WEIGHTS)
    settings["id2label"] = {0: "entailment", 1: "contradiction"}
    (folder / "config.json").write_text(json.dumps(settings))
