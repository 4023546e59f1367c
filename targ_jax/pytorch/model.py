"""Stock transformers models around the head, as one module that serves as a responder's backend."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
import transformers
from transformers.modeling_outputs import BaseModelOutput
from transformers.models.bart.modeling_bart import BartEncoder

from targ_jax import model_folder
from targ_jax.decoding.settings import Search, generation_config
from targ_jax.errors import TargError
from targ_jax.features.queries import Features, stack
from targ_jax.features.tokens import Tokens
from targ_jax.inference.backend import Prompts, Scores
from targ_jax.pytorch.head import Head

_BATCH_SIZE = 32
_CLASSES: dict[str, Any] = {
    "BertModel": transformers.BertModel,
    "BartEncoder": BartEncoder,
    "BartForConditionalGeneration": transformers.BartForConditionalGeneration,
}


class TargModel(torch.nn.Module):
    """The weights of a model folder: `head`, and `parts` under the names of their folders."""

    parts: Any

    def __init__(self, folder: Path, manifest: model_folder.Manifest) -> None:
        super().__init__()
        names = [model_folder.TURN_ENCODER]
        names += [] if manifest.model.shared_encoder else [model_folder.KNOWLEDGE_ENCODER]
        names += [model_folder.GENERATOR] if manifest.search else []
        self.parts = torch.nn.ModuleDict({name: _load_part(folder / name) for name in names})
        self.tokenizers = {
            name: transformers.AutoTokenizer.from_pretrained(folder / name) for name in names
        }
        parts: Any = self.parts
        self.word_embeddings = _array(parts.turn_encoder.get_input_embeddings().weight)
        generator_width = parts.generator.config.d_model if manifest.search else None
        self.head = Head(manifest.model, self.word_embeddings.shape[1], generator_width)
        path = folder / model_folder.HEAD
        try:
            self.head.load_state_dict(safetensors.torch.load_file(path))
        except (OSError, RuntimeError, safetensors.SafetensorError) as error:
            raise TargError(f"{path}: damaged ({' '.join(str(error).split())})") from error
        self.eval()

    def save(self, folder: Path) -> None:
        """Writes the weights and tokenizers."""
        safetensors.torch.save_file(self.head.state_dict(), folder / model_folder.HEAD)
        for name, part in self.parts.items():
            part.save_pretrained(folder / name)
            self.tokenizers[name].save_pretrained(folder / name)

    def encode(self, encoder: Any, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        """Unit vectors [N, D] of padded sequences [N, S], in which markers have negative ids."""
        words = encoder.get_input_embeddings()(ids.clamp(min=0))
        markers = self.head.markers[(-1 - ids).clamp(min=0)]
        embeddings = torch.where(ids[..., None] < 0, markers, words)
        hidden = encoder(inputs_embeds=embeddings, attention_mask=mask).last_hidden_state
        pooled = mask * (ids >= 0) * (ids.roll(1, 1) >= 0)
        return torch.nn.functional.normalize((hidden * pooled[..., None]).sum(1))

    def batch_size(self, count: int, search: Search | None = None) -> int:
        return min(max(count, 1), _BATCH_SIZE)

    def encode_turns(self, sequences: Sequence[Tokens]) -> np.ndarray:
        return self._encode(self.parts.turn_encoder, sequences)

    def encode_knowledge(self, sequences: Sequence[Tokens]) -> np.ndarray:
        encoder = getattr(self.parts, model_folder.KNOWLEDGE_ENCODER, self.parts.turn_encoder)
        return self._encode(encoder, sequences)

    @torch.inference_mode()
    def select(self, turns: np.ndarray, factoids: np.ndarray, features: Features) -> Scores:
        inputs = self._tensor(turns), self._tensor(factoids), Features(*map(self._tensor, features))
        spans, seeks, attention, states = self.head.committee(*inputs)
        prefix, mask = torch.zeros(len(turns), 0, 0), torch.zeros(len(turns), 0, dtype=torch.bool)
        if model_folder.GENERATOR in self.parts:
            prefix, mask = self.head.bridge(states, spans)
        return Scores(*map(_array, (spans, seeks, attention, prefix, mask)))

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
        return _array(tokens).reshape(-1, search.beams, search.max_tokens)

    @torch.inference_mode()
    def _encode(self, encoder: Any, sequences: Sequence[Tokens]) -> np.ndarray:
        vectors = np.empty((len(sequences), self.word_embeddings.shape[1]), np.float32)
        order = np.argsort([len(sequence) for sequence in sequences])
        for start in range(0, len(order), _BATCH_SIZE):
            numbers = order[start : start + _BATCH_SIZE]
            batch = [sequences[number] for number in numbers]
            shape = (len(batch), len(batch[-1]))
            ids = self._tensor(stack(batch, shape, np.int64))
            mask = self._tensor(stack([[1] * len(row) for row in batch], shape, np.int64))
            vectors[numbers] = _array(self.encode(encoder, ids, mask))
        return vectors

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=self.head.markers.device)


def narrowing(search: Search, words: torch.Tensor, size: int) -> Callable[..., torch.Tensor]:
    """A logits processor that allows each row the search's vocabulary and its words [B, W]."""
    shared = torch.as_tensor(search.allows(size), device=words.device).repeat(len(words), 1)
    allowed = shared.scatter(1, words.long(), True).repeat_interleave(search.beams, dim=0)
    return lambda _, scores: scores.where(allowed, -torch.inf)


def _load_part(folder: Path) -> torch.nn.Module:
    try:
        (name,) = json.loads((folder / "config.json").read_bytes())["architectures"]
        part, faults = _CLASSES[name].from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, output_loading_info=True
        )
    except (OSError, ValueError, KeyError, RuntimeError, safetensors.SafetensorError) as error:
        raise TargError(f"{folder}: damaged ({' '.join(str(error).split())})") from error
    if any(faults.values()):
        raise TargError(f"{folder}: the tensors do not fit the model: {faults}")
    return part


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()
