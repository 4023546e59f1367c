"""The same model in PyTorch: bfloat16 autocast, fused AdamW, batches padded to their longest.

On a CPU without bfloat16 it runs in float32, which is faster there.

It has our advantages wherever PyTorch can: the same frozen parts, the knowledge encoded beforehand,
and each distinct turn encoded once. It is spared the grounding loss and the head's dropout.
"""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, nll_loss

from benchmarks.speed.job import TRAINING_STEPS, Job, Timing, measure
from benchmarks.speed.peers import DEVICE, NATIVE_BFLOAT16, full_bart
from targ_jax.cli.config_file import load_config
from targ_jax.model_folder import Manifest
from targ_jax.pytorch import TargModel
from targ_jax.selection.queries import Features

Batch = dict[str, Tensor]


def train(job: Job, full: bool, compile_parts: bool) -> Timing:
    folder = Path(job.model)
    model = TargModel(folder, Manifest.read(folder))
    if full:
        model.parts["generator"] = full_bart(job)
    model.to(DEVICE).train()
    frozen = load_config(job.config, job.overrides).train.frozen
    parts, bart = model.parts, model.parts.generator
    parts.knowledge_encoder.requires_grad_(False)
    parts.turn_encoder.requires_grad_("turn_encoder." not in frozen)
    parts.turn_encoder.get_input_embeddings().requires_grad_(False)
    model.head.markers.requires_grad_("head.markers" not in frozen)
    if "generator.encoder." in frozen:
        bart.get_encoder().requires_grad_(False)
    # Ours has dropout only on embeddings and residual branches.
    for layer in parts.turn_encoder.encoder.layer:
        layer.attention.self.dropout.p = 0.0
    for layer in (*bart.model.encoder.layers, *bart.model.decoder.layers):
        layer.activation_dropout = layer.self_attn.dropout = 0.0
    for layer in bart.model.decoder.layers:
        layer.encoder_attn.dropout = 0.0
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(trained, 1e-5, fused=True)
    loss = torch.compile(_loss, dynamic=True) if compile_parts else _loss

    def step(batch: Batch) -> float:
        with torch.autocast(DEVICE, torch.bfloat16, enabled=NATIVE_BFLOAT16):
            value = loss(model, batch)
        value.backward()
        torch.nn.utils.clip_grad_norm_(trained, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        return value.item()  # which waits for a GPU

    files = [file for n in range(1 + TRAINING_STEPS) if (file := job.batch_file(n)).exists()]
    first, *batches = (load_file(file, DEVICE) for file in files)
    return measure(step, batches, lambda: step(first), size=lambda batch: len(batch["span"]))


def _loss(model: Any, batch: Batch) -> Tensor:
    turns, _ = model.turn_encoder.forward(batch["turn_ids"], batch["turn_attended"])
    features = Features(*(batch[name] for name in Features._fields))
    spans, seeks, _, states = model.head.ensemble(
        turns[batch["turn_texts"]], batch["encodings"], features
    )
    known = batch["has_span"]
    selection = nll_loss(spans.flatten(1)[known], batch["span"][known].long())
    if model.head.ensemble.members.settings.detection:
        selection = selection + binary_cross_entropy_with_logits(seeks, batch["seeks"].float())

    bart, replying = model.parts.generator, batch["replying"]
    prefix, prefix_mask = model.head.bridge(states[replying], spans[replying])
    encoded = bart.get_encoder()(batch["source_ids"], batch["source_attended"]).last_hidden_state
    generation = bart(
        encoder_outputs=(torch.cat([prefix, encoded], dim=1),),
        attention_mask=torch.cat([prefix_mask, batch["source_attended"]], dim=1),
        labels=batch["target_ids"].where(batch["target_attended"] > 0, -100),
    ).loss
    return (selection + generation) / 2
