"""Whole runs, in this process."""

import errno
import json
import shutil
import signal

import filelock
import orbax.checkpoint as ocp
import pytest
from safetensors.numpy import load_file
from tensorboardX.proto.event_pb2 import Event

from targ_jax import Targ
from targ_jax.data.benchmarks import SAMPLE_DIR
from targ_jax.data.dstc9 import read_split
from targ_jax.evaluation.headline import score_replies
from targ_jax.main import EXIT_INTERRUPTED, main
from targ_jax.model_folder import Manifest
from targ_jax.training.loop import Trainer
from targ_jax.training.validation import Validator
from tests.runs import TinyRun, assert_same_weights


@pytest.fixture
def fresh(document_run, tmp_path):
    return document_run.but(workdir=tmp_path / "run")


@pytest.fixture
def finished(document_run, fresh):
    shutil.copytree(document_run.workdir, fresh.workdir)
    return fresh


def at_step(monkeypatch, wanted, act):
    """Lets `act` see, and replace, the state that a step starts from."""
    advance = Trainer._advance

    def watched(self, state, step, number, window):
        return advance(
            self, (act(state) if number == wanted else None) or state, step, number, window
        )

    monkeypatch.setattr(Trainer, "_advance", watched)


def losses(run):
    return [(record["step"], record["loss"], record["gradient_norm"]) for record in run.metrics()]


def refusal(run, capsys):
    assert main(run.arguments) == 1
    return capsys.readouterr().err.splitlines()[-1]


def test_a_run_fills_its_folder(document_run):
    folder, steps = document_run.workdir, document_run.metrics()
    assert [record["step"] for record in steps] == list(range(1, len(steps) + 1))
    assert len(steps) >= 10
    assert steps[-1]["selection_loss"] < steps[0]["selection_loss"]
    assert document_run.checkpoints()[-1] == len(steps)
    assert len(document_run.checkpoints()) <= 2
    assert "<svg" in (folder / "report.html").read_text()
    grounding = json.loads((folder / "eval/validation/grounding.json").read_text())
    assert [entry["id"] for entry in grounding][:2] == ["v1_1", "v1_5"]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_stopping_and_resuming_changes_no_bit(document_run, fresh, monkeypatch, stop):
    at_step(monkeypatch, 5, lambda _: signal.raise_signal(stop))
    assert main(fresh.arguments) == EXIT_INTERRUPTED
    assert fresh.checkpoints()[-1] == 5
    fresh.train()
    assert losses(fresh) == losses(document_run)
    assert_same_weights(document_run.model, fresh.model)


def test_tensorboard_gets_the_same_losses(fresh):
    (file,) = fresh.but({"runtime.tensorboard": True}).train().workdir.glob("tensorboard/*")
    rest, logged = file.read_bytes(), []
    while rest:  # a record is its length, a checksum, an event and another checksum
        end = 12 + int.from_bytes(rest[:8], "little")
        event, rest = Event.FromString(rest[12:end]), rest[end + 4 :]
        logged += [value.simple_value for value in event.summary.value if value.tag == "train/loss"]
    assert logged == pytest.approx([record["loss"] for record in fresh.metrics()])


def test_the_best_checkpoint_is_kept_and_shipped(fresh, monkeypatch, tmp_path):
    monkeypatch.setattr(Trainer, "_validate", lambda self, state, number, log: -number)
    best, latest = fresh.train().checkpoints()
    assert (best, latest) == (len(fresh.metrics()) // 4, len(fresh.metrics()))
    saved = ocp.StandardCheckpointer().restore(fresh.workdir / f"checkpoints/{best}/default")
    shipped = load_file(fresh.model / "head.safetensors")
    assert (shipped["markers"] == saved["trained"]["head"]["head.markers"]).all()


def test_validation_finds_what_predict_does(faq_run, tmp_path):
    """With so short a shortlist, slipping the label into it would show."""
    fields = {"model.candidates": 2, "generator": "", "train.knowledge_examples": 0}
    run = faq_run.but(fields, tmp_path).train()
    split = read_split(SAMPLE_DIR, "val", labelled=True)
    replies = Targ.load(run.model, dtype="float32").predict([e.dialogue for e in split.examples])
    (record,) = run.metrics("validation")
    assert record["span_accuracy"] == pytest.approx(score_replies(split, replies)["r@1"])
    right = [
        r.grounded == e.label.seeks_knowledge for r, e in zip(replies, split.examples, strict=True)
    ]
    assert record["detection_accuracy"] == pytest.approx(sum(right) / len(right))


@pytest.mark.parametrize(("head", "selects"), [(0.4, False), (0.6, True)])
def test_a_head_selects_only_if_it_beats_the_search(finished, monkeypatch, head, selects):
    def accuracies(self, model, as_users_ask=False):
        return {"span_accuracy": head if model else 0.5, "detection_accuracy": 1}

    monkeypatch.setattr(Validator, "accuracies", accuracies)
    bot = Targ.load(finished.but({"reply.selector": "best"}).train().model)
    assert ("topic" not in bot.respond("Who can join?").attention.weights) == selects


def test_a_loss_that_is_not_finite_is_never_saved(document_run, fresh, monkeypatch, capsys):
    def poison(state):
        head = state.trained["head"] | {"head.markers": state.trained["head"]["head.markers"] / 0}
        return state._replace(trained=state.trained | {"head": head})

    with monkeypatch.context() as patch:
        at_step(patch, 6, poison)
        assert "not finite by step 6" in refusal(fresh, capsys)
    assert fresh.checkpoints()[-1] < 6
    assert_same_weights(document_run.model, fresh.train().model)


def test_a_full_disk_leaves_the_model_whole(document_run, finished, monkeypatch, capsys):
    def full(tensors, path):
        raise OSError(errno.ENOSPC, "No space left on device", str(path))

    monkeypatch.setattr("targ_jax.model.weights.write_tensors", full)
    record = finished.workdir / "config.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"exported": None}))
    assert "No space left" in refusal(finished, capsys)
    assert_same_weights(document_run.model, finished.model)


@pytest.mark.parametrize("field", ["model.width", "train.joint_epochs", "seed"])
def test_resuming_with_other_settings_names_the_field(finished, capsys, field):
    assert f"config.{field}=" in refusal(finished.but({field: 9}), capsys)


def test_data_is_known_by_its_contents(finished, tiny, tmp_path, capsys):
    moved = finished.but({"data_dir": shutil.copytree(tiny / "doc2dial", tmp_path / "moved")})
    moved.train()
    file = tmp_path / "moved/doc2dial_dial_train.json"
    file.write_text(file.read_text().replace("Yes, I do.", "No, I don't."))
    assert "other train data in config.data_dir" in refusal(moved, capsys)


def test_other_extra_data_is_refused(finished, tmp_path, capsys):
    (tmp_path / "other-turns.jsonl").write_text('"Book it."')
    assert "other extra data in config.extra" in refusal(finished.but({"extra": tmp_path}), capsys)


def test_a_folder_of_other_things_is_refused(fresh, capsys):
    fresh.workdir.mkdir()
    (fresh.workdir / "config.json").write_text("mine")
    assert "not empty, and not a run" in refusal(fresh, capsys)
    assert [path.read_text() for path in fresh.workdir.iterdir()] == ["mine"]


def test_running_again_keeps_edits_and_applies_new_settings(finished):
    (finished.model / "vocabulary.json").unlink()
    (manifest := finished.model / "targ.json").chmod(0o600)
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"seeking_threshold": 0.9}))
    stored = Manifest.read(finished.but({"reply.detection_threshold": 0.1}).train().model)
    assert (stored.detection_threshold, stored.seeking_threshold) == (0.1, 0.9)
    assert not stored.search.vocabulary
    assert manifest.stat().st_mode & 0o777 == 0o600


@pytest.mark.slow
def test_a_copied_checkpoint_is_kept_and_another_precision_resumes(fresh, monkeypatch, capsys):
    at_step(monkeypatch, 5, lambda _: signal.raise_signal(signal.SIGTERM))
    run = fresh.but({"train.frozen": "generator.encoder."})
    assert main(run.arguments) == EXIT_INTERRUPTED
    for number in (1, 500):
        shutil.copytree(run.workdir / "checkpoints/5", run.workdir / f"checkpoints/{number}")
    assert {1, 500} < set(run.but({"runtime.dtype": "bfloat16"}).train().checkpoints())
    assert "Resuming from step 5 " in capsys.readouterr().err


def test_a_folder_in_use_is_refused(finished, capsys):
    with filelock.FileLock(finished.workdir / ".lock"):
        assert "in use by another run" in refusal(finished, capsys)


@pytest.mark.slow
def test_an_overfitted_60_token_reply_comes_back_whole(tiny, tmp_path):
    reply = "Quiet dogs may stay, but big ones sleep in the barn at night"
    assert len(reply) == 60  # the tiny BART has a token for each byte
    (tmp_path / "faq.csv").write_text("question,answer\nDogs?,Some are fine.\nBar?,It is open.\n")
    answer = {"role": "assistant", "content": reply, "grounding": "Some are fine."}
    messages = [{"role": "user", "content": "May my dog come?"}, answer]
    (tmp_path / "talk.jsonl").write_text((json.dumps({"messages": messages}) + "\n") * 120)
    fields = {"knowledge": tmp_path / "faq.csv", "dialogues": tmp_path / "talk.jsonl"}
    fields |= {"train.generator_learning_rate": 0.02, "train.dropout": 0, "reply.max_tokens": 70}
    fields |= {"train.device_batch_size": 1, "train.knowledge_examples": 0, "train.joint_epochs": 3}
    fields |= {"runtime.log_every_steps": 50, "train.validation_examples": 1}
    fields |= {"train.check_replies": False}
    run = TinyRun("custom.py", tmp_path / "run", TinyRun.faq(tiny, None).fields | fields).train()
    assert Targ.load(run.model).respond("May my dog come?").text == reply
