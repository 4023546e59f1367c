"""The public class of the PyTorch side."""

import dataclasses
from pathlib import Path
from typing import Any

import torch

from targ_jax import model_folder
from targ_jax.data.files import PathLike
from targ_jax.data.types import Knowledge
from targ_jax.encoding.architecture import read_config
from targ_jax.encoding.recipe import Recipe
from targ_jax.encoding.tokens import Tokenizer
from targ_jax.pytorch.encoder import TorchEncoder
from targ_jax.pytorch.model import TargModel, load_part
from targ_jax.reading.knowledge import write_knowledge
from targ_jax.responder import Responder
from targ_jax.retrieval.embedder import Embedder


class Targ(Responder):
    """Answers from a body of knowledge, on PyTorch. `backend` is a trained model's `nn.Module`."""

    backend: TargModel | None

    @classmethod
    def load(
        cls,
        model: PathLike | None = None,
        knowledge: PathLike | Knowledge | None = None,
        *,
        encoder: PathLike | None = None,
        beams: int | None = None,
        generate: bool = True,
        device: str | torch.device = "cpu",
        progress: bool = False,
        strict: bool = False,
    ) -> "Targ":
        """Reads and encodes the knowledge, as `targ_jax.Targ.load` does."""

        def open_embedder(folder: Path) -> Embedder:
            tokenizer = Tokenizer(folder, read_config(folder).max_tokens)
            part = load_part(folder).to(device)
            return Embedder(TorchEncoder(part, Recipe.read(folder).pooling), tokenizer)

        def open_backend(folder: Path, manifest: model_folder.Manifest) -> TargModel:
            return TargModel(folder, manifest).to(device)

        return cls(
            open_embedder,
            open_backend,
            model,
            knowledge,
            encoder,
            beams,
            generate,
            progress,
            strict,
        )

    def save(self, model: PathLike) -> None:
        """Writes a model folder, with this knowledge, that JAX and PyTorch both open."""
        with model_folder.writing(model) as folder:
            if self.backend is not None:
                self.backend.save(folder)
            self._save_search(folder)
            threshold, part = self.detection_threshold, model_folder.SEARCH_ENCODER
            changes: dict[str, Any] = {"detection_threshold": threshold, "search_encoder": part}
            dataclasses.replace(self.manifest, **changes).write(folder)
            write_knowledge(self.knowledge, folder / model_folder.KNOWLEDGE)
            if self._trained_on and self._trained_on != self.knowledge:
                write_knowledge(self._trained_on, folder / model_folder.TRAINED_ON)

    def _save_search(self, folder: Path) -> None:
        retriever, target = self.selector.retriever, folder / model_folder.SEARCH_ENCODER
        encoder, tokenizer = retriever.embedder.encoder, retriever.embedder.tokenizer
        assert isinstance(encoder, TorchEncoder)
        encoder.model.save_pretrained(target)
        tokenizer.save(target, encoder.width)
        retriever.weights.write(folder / model_folder.SEARCH_WEIGHTS)
