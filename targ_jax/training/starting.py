"""The model that a run starts from, out of pretrained parts or a trained model."""

import logging
import shutil
import sys
from pathlib import Path

from ml_collections import ConfigDict

from targ_jax import devices, model_folder
from targ_jax.config import encoder_names, model_settings
from targ_jax.encoding import hub
from targ_jax.errors import TargError
from targ_jax.generation.entailment import read_classifier
from targ_jax.generation.settings import published_settings
from targ_jax.model import store
from targ_jax.model.layers import Compute
from targ_jax.model.targ import TargModel
from targ_jax.retrieval.retriever import Weights
from targ_jax.training.data import RunData
from targ_jax.training.replies import grounding

# A reply mostly copies its passage, which takes few layers. But they must learn to work together.
FEW_LAYERS, _ENOUGH_REPLIES = (3, 2), 1000

logger = logging.getLogger(__name__)


def starting_model(config: ConfigDict, data: RunData, fixed: Path) -> TargModel:
    """The model before any step. The parts of its folder that are not trained go in `fixed`."""
    runtime = config.runtime
    compute = Compute(devices.product_dtype(runtime.dtype), config.train.dropout, runtime.remat)
    if config.init_from:
        with model_folder.reading(config.init_from) as folder:
            manifest = model_folder.Manifest.read(folder)
            model = store.load(folder, manifest, compute)
            weights, lasts = model_folder.search_weights(folder), folder == Path(config.init_from)
            _save_search(folder / manifest.search_encoder, weights, fixed, link=lasts)
            _save_tokenizers(model, folder / model_folder.TURN_ENCODER, fixed)
            if model.generator:
                _save_tokenizer(folder / model_folder.GENERATOR, fixed / model_folder.GENERATOR)
            if (folder / model_folder.VERIFIER).exists():
                _save_verifier(folder / model_folder.VERIFIER, fixed, link=lasts)
    else:
        folder, searcher = map(hub.resolve, encoder_names(config))
        _save_search(searcher, Weights.read(), fixed)
        pretrained = config.pretrained_encoder
        settings = model_settings(config)
        model = store.create(settings, folder, compute, pretrained=pretrained, seed=config.seed)
        _save_tokenizers(model, folder, fixed)
    examples = (*data.train.examples, *data.extra)
    replies = sum(bool(grounding(data.train.knowledge, example.label)) for example in examples)
    if config.generator and config.train.joint_epochs and replies and not model.generator:
        folder = hub.resolve(config.generator, is_encoder=False)
        model = store.with_generator(model, folder, compute, config.seed)
        assert model.generator
        encoder, decoder = FEW_LAYERS if replies >= _ENOUGH_REPLIES else (sys.maxsize,) * 2
        model.generator.keep_layers(
            config.generator_encoder_layers or encoder, config.generator_decoder_layers or decoder
        )
        if published := ", ".join(f"{k}={v}" for k, v in published_settings(folder).items()):
            logger.info("config.reply replaces the generator's own settings: %s", published)
        _save_tokenizer(folder, fixed / model_folder.GENERATOR)
    if model.generator and not (fixed / model_folder.VERIFIER).exists():
        _save_verifier(hub.resolve(config.verifier, is_encoder=False), fixed)
    return model


def _save_search(encoder: Path, weights: Weights, target: Path, link: bool = True) -> None:
    hub.copy_encoder(encoder, target / model_folder.SEARCH_ENCODER, link)
    _save_tokenizer(encoder, target / model_folder.SEARCH_ENCODER)
    weights.write(target / model_folder.SEARCH_WEIGHTS)


def _save_verifier(source: Path, target: Path, link: bool = True) -> None:
    read_classifier(source)  # a wrong kind is refused before training, not after it
    hub.copy_encoder(source, target / model_folder.VERIFIER, link)
    _save_tokenizer(source, target / model_folder.VERIFIER)


def _save_tokenizers(model: TargModel, encoder: Path, target: Path) -> None:
    _save_tokenizer(encoder, target / model_folder.TURN_ENCODER)
    model.turn_encoder.recipe.write(target / model_folder.TURN_ENCODER, model.turn_encoder.width)
    if model.knowledge_encoder:
        shutil.copytree(target / model_folder.TURN_ENCODER, target / model_folder.KNOWLEDGE_ENCODER)


def _save_tokenizer(source: Path, target: Path) -> None:
    from transformers import AutoTokenizer  # takes seconds to import

    try:
        tokenizer = AutoTokenizer.from_pretrained(source, local_files_only=True)
    except (OSError, ValueError) as error:
        raise TargError(f"{source}: cannot load its tokenizer ({type(error).__name__})") from error
    tokenizer.save_pretrained(target)
