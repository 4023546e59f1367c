import jax
import numpy as np
import pytest

from targ_jax.model.targ import split
from targ_jax.training import objective
from targ_jax.training.plan import Step
from tests.training.trainers import make_trainer

FROZEN_TURNS = "turn_encoder.,head.markers"


def first_pack(trainer, examples):
    batch = trainer.batcher.batch(Step([examples], True, False), 1, trainer.encodings is None)
    return jax.tree.map(lambda x: x[0, 0], batch)


def test_lambda_weighs_selection_against_generation():
    sums = {"span_loss": 6, "grounding_loss": 4, "detection_loss": 8, "generation_loss": 50}
    counts = {"spans": 2, "examples": 4, "tokens": 10}
    figures = objective.means(sums | {"phrase_loss": 10}, counts, 0.25, 0.5, 0.75)
    assert figures["selection_loss"] == 3 + 0.5 * 2 + 2
    assert figures["loss"] == 0.25 * 6 + 0.75 * (0.25 * 5 + 0.75 * 1)


@pytest.mark.parametrize("shared_encoder", [False, True])
def test_the_generation_gradient_reaches_the_selector(document_run, shared_encoder):
    run = document_run.but({"model.shared_encoder": shared_encoder})
    trainer, model = make_trainer(run.config)
    pack = first_pack(trainer, max((step.packs[0] for step in trainer.steps), key=len))
    parameters, rebuild = split(model)

    def generation(parameters):
        return objective.sums(rebuild(parameters), pack, trainer.encodings, None)["generation_loss"]

    gradients = jax.jit(jax.grad(generation))(parameters)
    for name in [
        "head.bridge.convolution.weight",
        "head.ensemble.members.interaction.v_f.weight",
        "head.ensemble.members.attention.kinds.bilinear.w_b.weight",
        "turn_encoder.layers.0.fc1.weight",
    ]:
        assert np.abs(gradients[name]).max() > 0, name
    assert np.any(gradients["head.markers"][2:]) == shared_encoder


def test_a_pack_scores_as_its_examples_do_alone(document_run):
    trainer, model = make_trainer(document_run.but({"train.device_batch_size": 8}).config)
    examples = trainer.steps[0].packs[0][:2]
    sums = jax.jit(lambda pack: objective.sums(model, pack, trainer.encodings, None))
    together = sums(first_pack(trainer, examples))
    first, second = (sums(first_pack(trainer, [example])) for example in examples)
    for name, total in together.items():
        np.testing.assert_allclose(total, first[name] + second[name], rtol=1e-5, err_msg=name)


def test_frozen_turns_are_encoded_beforehand_to_the_same_effect(document_run):
    trainer, model = make_trainer(document_run.but({"train.frozen": FROZEN_TURNS}).config)
    pack = first_pack(trainer, trainer.steps[-1].packs[0])
    assert pack.turn_encodings is not None
    sums = jax.jit(lambda pack: objective.sums(model, pack, trainer.encodings, None))
    anew = sums(pack._replace(turn_encodings=None))
    for name, total in sums(pack).items():
        np.testing.assert_allclose(total, anew[name], rtol=1e-4, err_msg=name)


def test_the_phrase_loss_counts_the_last_four_tokens_of_the_same_reply():
    positions = np.array([[0, 1, 2, 3, 4, 5, 0, 1]])
    losses = np.where(positions > 0, np.log(2), 0)
    hits = 1 - objective._phrase_losses(losses, positions)
    np.testing.assert_allclose(1 / hits, [[1, 2, 4, 8, 16, 16, 1, 2]], rtol=1e-5)


def test_an_extra_reply_teaches_the_generator_and_not_the_head(document_run, tmp_path):
    line = '{"turn": "how much ?", "grounding": "the fee is five .", "reply": "five"}\n'
    (tmp_path / "replies.jsonl").write_text(line)
    trainer, model = make_trainer(document_run.but({"extra": tmp_path}).config)
    examples = [example for step in trainer.steps for example in step.packs[0]]
    extra = [example for example in examples if example.label.passage]
    assert len(extra) == 1
    pack, (parameters, rebuild) = first_pack(trainer, extra), split(model)

    def loss(parameters):
        sums = objective.sums(rebuild(parameters), pack, trainer.encodings, None)
        return sums["span_loss"] + sums["generation_loss"]

    moved = [name for name, x in jax.jit(jax.grad(loss))(parameters).items() if np.any(x)]
    assert {name.partition(".")[0] for name in moved} == {"generator"}
