"""A stock transformers model as a text encoder."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from targ_jax.encoding.encoder import SentenceEncoder
from targ_jax.encoding.packing import Tokens, groups, stack

BATCH_SIZE = 32


class TorchEncoder(SentenceEncoder):
    """`markers` are the embeddings of the negative ids, if there are any."""

    def __init__(self, model: Any, pooling: str, markers: torch.Tensor | None = None) -> None:
        super().__init__(model.config.hidden_size)
        self.model, self._pooling, self._markers = model, pooling, markers

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Unit vectors [N, D] and states [N, S, D] of padded sequences [N, S]."""
        embeddings = self.model.get_input_embeddings()(ids.clamp(min=0))
        if self._markers is not None:
            markers = self._markers[(-1 - ids).clamp(min=0)]
            embeddings = torch.where(ids[..., None] < 0, markers, embeddings)
        states = self.model(inputs_embeds=embeddings, attention_mask=mask).last_hidden_state
        pooled = mask * (ids >= 0) * (ids.roll(1, 1) >= 0)
        sums = states[:, 0] if self._pooling == "cls" else (states * pooled[..., None]).sum(1)
        return torch.nn.functional.normalize(sums), states

    def run(
        self, sequences: Sequence[Tokens], are_turns: bool = False
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        order = sorted(range(len(sequences)), key=lambda number: len(sequences[number]))
        for numbers in groups(order, BATCH_SIZE):
            batch = [sequences[number] for number in numbers]
            shape = (len(batch), len(batch[-1]))
            inputs = (stack(x, shape, np.int64) for x in (batch, [[1] * len(s) for s in batch]))
            with torch.inference_mode():
                found = self.forward(
                    *(torch.as_tensor(x, device=self.model.device) for x in inputs)
                )
            for number, vector, states in zip(numbers, *map(as_array, found), strict=True):
                yield number, vector, states[: len(sequences[number])]

    def identity(self) -> list[str | np.ndarray]:
        tensors = [*self.model.parameters(), *([] if self._markers is None else [self._markers])]
        return [self.model.config.to_json_string(), self._pooling, *map(as_array, tensors)]


def as_array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()
