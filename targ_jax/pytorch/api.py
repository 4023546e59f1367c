"""The public class of the PyTorch side."""

import dataclasses
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from targ_jax import model_folder
from targ_jax.data.files import PathLike
from targ_jax.encoding.hub import WEIGHTS
from targ_jax.encoding.recipe import Recipe
from targ_jax.errors import TargError
from targ_jax.options import Options
from targ_jax.parts import Framework
from targ_jax.pytorch.encoder import TorchEncoder
from targ_jax.pytorch.model import TargModel, load_part
from targ_jax.reading.knowledge import write_knowledge
from targ_jax.responder import Responder, Source


class Targ(Responder):
    """Answers from a body of knowledge, on PyTorch. `backend` is a trained model's `nn.Module`."""

    @classmethod
    def load(
        cls,
        model: PathLike | None = None,
        knowledge: Source | None = None,
        *,
        device: str | torch.device = "cpu",
        **options: Any,
    ) -> "Targ":
        """Reads and encodes the knowledge, as `targ_jax.Targ.load` does."""

        def open_encoder(folder: Path) -> TorchEncoder:
            return TorchEncoder(load_part(folder).to(device), Recipe.read(folder).pooling)

        def open_backend(folder: Path, manifest: model_folder.Manifest) -> TargModel:
            return TargModel(folder, manifest).to(device)

        return cls(Framework(open_encoder, open_backend), model, knowledge, Options(**options))

    def save(self, model: PathLike) -> None:
        """Writes a model folder, with this knowledge, that JAX and PyTorch both open."""
        if not self.parts.is_whole:
            raise TargError("its generator would be lost; load it with no `writer` or `generate`")
        with model_folder.writing(model) as folder:
            if isinstance(self.backend, TargModel):
                self.backend.save(folder)
                model_folder.write_experience(self.parts.experience, folder)
            if self.parts.intent:
                self.parts.intent.write(folder / model_folder.INTENT)
            self._save_search(folder)
            self._save_verifier(folder / model_folder.VERIFIER)
            threshold, part = self.detection_threshold, model_folder.SEARCH_ENCODER
            changes: dict[str, Any] = {"detection_threshold": threshold, "search_encoder": part}
            dataclasses.replace(self.parts.manifest, **changes).write(folder)
            write_knowledge(self.knowledge, folder / model_folder.KNOWLEDGE)

    def _save_verifier(self, target: Path) -> None:
        if self.parts.verifier:
            entailment = self.parts.verifier.entailment
            assert isinstance(entailment.encoder, TorchEncoder)
            stock = entailment.encoder.model
            body = stock.state_dict(prefix=f"{stock.base_model_prefix}.")
            tensors = {name: x for name, x in body.items() if ".pooler." not in name}
            tensors |= {name: torch.tensor(x) for name, x in entailment.head.items()}
            target.mkdir()
            stock.config.save_pretrained(target)
            safetensors.torch.save_file(tensors, target / WEIGHTS, {"format": "pt"})
            entailment.tokenizer.save(target, entailment.encoder.width)

    def _save_search(self, folder: Path) -> None:
        retriever, target = self.selector.retriever, folder / model_folder.SEARCH_ENCODER
        encoder, tokenizer = retriever.embedder.encoder, retriever.embedder.tokenizer
        assert isinstance(encoder, TorchEncoder)
        encoder.model.save_pretrained(target)
        tokenizer.save(target, encoder.width)
        retriever.weights.write(folder / model_folder.SEARCH_WEIGHTS)
