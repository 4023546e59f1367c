"""Makes a model from pretrained parts, and reads and writes its weights in a model folder."""

import json
from pathlib import Path

import jax
import jax.numpy as jnp
from etils import epath
from flax import nnx

from targ_jax import model_folder
from targ_jax.encoding.tokens import Marker, Tokenizer
from targ_jax.errors import TargError
from targ_jax.generation.settings import generation_config
from targ_jax.model import weights
from targ_jax.model.bridge import Bridge
from targ_jax.model.layers import Compute
from targ_jax.model.targ import Head, TargModel
from targ_jax.model_card import model_card
from targ_jax.reading.knowledge import write_knowledge
from targ_jax.settings import ModelSettings


def create(
    settings: ModelSettings, encoder: Path, compute: Compute, *, pretrained: bool, seed: int
) -> TargModel:
    """A fresh head on the Hugging Face encoder in a folder. It has no generator yet."""
    turn_encoder = weights.load_encoder(encoder, compute, pretrained=pretrained, seed=seed)
    knowledge_encoder = None if settings.shared_encoder else nnx.clone(turn_encoder)
    width = turn_encoder.width
    # Under `jit`, or each of its shapes would be compiled on its own.
    head = jax.jit(lambda key: Head(settings, width, None, nnx.Rngs(key)))(jax.random.key(seed))
    # Markers start as one more separator, which the pretrained encoder already knows to pass over.
    separator = turn_encoder.embed(jnp.full(len(Marker), Tokenizer(encoder).separator))
    head.markers.set_value(separator)
    return TargModel(head, turn_encoder, knowledge_encoder, None)


def with_generator(model: TargModel, generator: Path, compute: Compute, seed: int) -> TargModel:
    """The model with the BART in a folder, and a fresh bridge to it."""
    bart, head = weights.load_bart(generator, compute), nnx.clone(model.head)
    head.bridge = Bridge(head.ensemble.state_width, bart.width, nnx.Rngs(seed + 1))
    return TargModel(head, model.turn_encoder, model.knowledge_encoder, bart)


def load(folder: Path, manifest: model_folder.Manifest, compute: Compute) -> TargModel:
    """The model in a folder, with its parameters on the host."""
    if not (settings := manifest.model):
        raise TargError(f"{folder}: holds no trained model")
    turn_encoder = weights.load_encoder(folder / model_folder.TURN_ENCODER, compute)
    knowledge_encoder = None
    if not settings.shared_encoder:
        knowledge_encoder = weights.load_encoder(folder / model_folder.KNOWLEDGE_ENCODER, compute)
    bart = weights.load_bart(folder / model_folder.GENERATOR, compute) if manifest.search else None
    widths = (turn_encoder.width, bart.width if bart else None)
    head = nnx.eval_shape(lambda: Head(settings, *widths, nnx.Rngs(0)))
    weights.fill(head, model_folder.head_tensors(folder, manifest), str(folder / model_folder.HEAD))
    return TargModel(head, turn_encoder, knowledge_encoder, bart)


def save(model: TargModel | None, manifest: model_folder.Manifest, folder: Path) -> None:
    """Writes the weights and settings: all but the search, the tokenizers and the knowledge."""
    manifest.write(folder)
    if not model:
        return
    weights.write_tensors(weights.tensors(model.head), folder / model_folder.HEAD)
    weights.save_encoder(model.turn_encoder, folder / model_folder.TURN_ENCODER)
    if model.knowledge_encoder:
        weights.save_encoder(model.knowledge_encoder, folder / model_folder.KNOWLEDGE_ENCODER)
    if (bart := model.generator) and manifest.search:
        weights.save_bart(bart, folder / model_folder.GENERATOR)
        generation = generation_config(manifest.search, bart.config)
        path = folder / model_folder.GENERATOR / "generation_config.json"
        path.write_text(json.dumps(generation, indent=2) + "\n")


def export(model: epath.PathLike, output: epath.PathLike, with_knowledge: bool = True) -> int:
    """Writes a model folder anew, checking every tensor on the way and making it float32.

    Gives the number of factoids whose text it includes.
    """
    with model_folder.reading(model) as source:
        manifest = model_folder.Manifest.read(source)
        loaded = load(source, manifest, Compute()) if manifest.model else None
        has_knowledge = (source / model_folder.KNOWLEDGE).exists()
        if has_knowledge and not with_knowledge and Path(output).resolve() == source.resolve():
            raise TargError(f"{output}: its knowledge would be lost; export to another folder")
        knowledge = (
            model_folder.stored_knowledge(source) if with_knowledge and has_knowledge else ()
        )
        with model_folder.writing(output) as target:
            model_folder.copy_unconverted(source, target)
            save(loaded, manifest, target)
            if loaded:
                model_folder.write_experience(model_folder.experience(source), target)
            if knowledge:
                write_knowledge(knowledge, target / model_folder.KNOWLEDGE)
            (target / "README.md").write_text(model_card(manifest, source), encoding="utf-8")
    return len(knowledge)
