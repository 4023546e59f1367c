"""Stock transformers models around the head, as one module that serves as a responder's backend."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
import transformers
from transformers.modeling_outputs import BaseModelOutput
from transformers.models.bart.modeling_bart import BartEncoder

from targ_jax import model_folder
from targ_jax.backend import Prompts, Scores
from targ_jax.encoding.architecture import read_json_object
from targ_jax.encoding.recipe import Recipe
from targ_jax.errors import TargError
from targ_jax.generation.settings import Search, generation_config
from targ_jax.pytorch.encoder import BATCH_SIZE, TorchEncoder, as_array
from targ_jax.pytorch.head import Head
from targ_jax.selection.queries import Features


class TargModel(torch.nn.Module):
    """The weights of a model folder: `head`, and `parts` under the names of their folders."""

    parts: Any

    def __init__(self, folder: Path, manifest: model_folder.Manifest) -> None:
        super().__init__()
        assert manifest.model
        names = [model_folder.TURN_ENCODER]
        names += [] if manifest.model.shared_encoder else [model_folder.KNOWLEDGE_ENCODER]
        names += [model_folder.GENERATOR] if manifest.search else []
        self.parts = torch.nn.ModuleDict(
            {name: load_part(folder / name, name == model_folder.GENERATOR) for name in names}
        )
        self.tokenizers = {
            name: transformers.AutoTokenizer.from_pretrained(folder / name) for name in names
        }
        parts: Any = self.parts
        self.word_embeddings = as_array(parts.turn_encoder.get_input_embeddings().weight)
        self.generator_width = parts.generator.config.d_model if manifest.search else 0
        self.head = Head(manifest.model, self.word_embeddings.shape[1], self.generator_width)
        stored = model_folder.head_tensors(folder, manifest)
        tensors = {name: torch.tensor(x) for name, x in stored.items()}
        try:
            self.head.load_state_dict(tensors)
        except RuntimeError as error:
            path = folder / model_folder.HEAD
            raise TargError(f"{path}: damaged ({' '.join(str(error).split())})") from error
        self._recipe = Recipe.read(folder / model_folder.TURN_ENCODER)
        self.turn_encoder, self.knowledge_encoder = (
            TorchEncoder(part, self._recipe.pooling, self.head.markers)
            for part in (
                parts.turn_encoder,
                getattr(parts, "knowledge_encoder", parts.turn_encoder),
            )
        )
        self.eval()

    def save(self, folder: Path) -> None:
        """Writes the weights and tokenizers."""
        safetensors.torch.save_file(self.head.state_dict(), folder / model_folder.HEAD)
        for name, part in self.parts.items():
            part.save_pretrained(folder / name)
            self.tokenizers[name].save_pretrained(folder / name)
            if name != model_folder.GENERATOR:
                self._recipe.write(folder / name, part.config.hidden_size)

    def batch_size(self, count: int, search: Search | None = None) -> int:
        return min(max(count, 1), BATCH_SIZE)

    @torch.inference_mode()
    def select(self, turns: np.ndarray, factoids: np.ndarray, features: Features) -> Scores:
        inputs = self._tensor(turns), self._tensor(factoids), Features(*map(self._tensor, features))
        spans, seeks, attention, states = self.head.ensemble(*inputs)
        prefix, mask = torch.zeros(len(turns), 0, 0), torch.zeros(len(turns), 0, dtype=torch.bool)
        if model_folder.GENERATOR in self.parts:
            prefix, mask = self.head.bridge(states, spans)
        return Scores(*map(as_array, (spans, seeks, attention, prefix, mask)))

    @torch.inference_mode()
    def generate(self, prompts: Prompts, search: Search) -> np.ndarray:
        bart, rows = self.parts.generator, prompts.mask.any(axis=1)
        source, prefix, mask, words = (self._tensor(x[rows]) for x in prompts)
        encoded = bart.get_encoder()(source, mask[:, prefix.shape[1] :].long())
        settings = generation_config(search, bart.config) | {"num_return_sequences": search.beams}
        tokens = bart.generate(
            encoder_outputs=BaseModelOutput(torch.cat([prefix, encoded.last_hidden_state], dim=1)),
            attention_mask=mask.long(),
            generation_config=transformers.GenerationConfig(**settings, renormalize_logits=True),
            logits_processor=[narrowing(search, words, bart.config.vocab_size)],
        )[:, 1:]
        room = search.max_tokens - tokens.shape[1]
        tokens = torch.nn.functional.pad(tokens, (0, room), value=bart.config.pad_token_id)
        return as_array(tokens).reshape(-1, search.beams, search.max_tokens)

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=self.head.markers.device)


def narrowing(search: Search, words: torch.Tensor, size: int) -> Callable[..., torch.Tensor]:
    """A logits processor that allows each row the search's vocabulary and its words [B, W]."""
    shared = torch.as_tensor(search.allows(size), device=words.device).repeat(len(words), 1)
    allowed = shared.scatter(1, words.long(), True).repeat_interleave(search.beams, dim=0)
    return lambda _, scores: scores.where(allowed, -torch.inf)


def load_part(folder: Path, is_generator: bool = False) -> Any:
    """A stock encoder, or generator."""
    kind: Any = (
        transformers.BartForConditionalGeneration if is_generator else transformers.AutoModel
    )
    settings = read_json_object(folder / "config.json")
    if settings.get("architectures") == ["BartEncoder"]:
        kind = BartEncoder
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()  # what it would list is judged below
    try:
        part, faults = kind.from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, output_loading_info=True
        )
    except (OSError, ValueError, KeyError, RuntimeError, safetensors.SafetensorError) as error:
        raise TargError(f"{folder}: damaged ({' '.join(str(error).split())})") from error
    finally:
        transformers.logging.set_verbosity(verbosity)
    # An encoder may have been published with a task's head, or without BERT's unused pooler.
    if lacking := [name for name in faults["missing_keys"] if not name.startswith("pooler.")]:
        raise TargError(
            f"{folder}: the tensors do not fit the model; missing: {', '.join(lacking)}"
        )
    return part.get_encoder() if isinstance(part, transformers.BartModel) else part
