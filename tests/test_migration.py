"""A model and a checkpoint in format 1, as `format_1/make.py` had that release write them."""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
from etils import epath

import targ_jax
from targ_jax.cli.config_file import load_config
from targ_jax.config import encoder_names
from targ_jax.data.types import Split
from targ_jax.main import main
from targ_jax.migration import FORMAT_VERSION
from targ_jax.training.run_folder import agree
from tests.format_1.make import ARGUMENTS, DIALOGUES
from tests.runs import ROOT, recorded_beams


@pytest.fixture
def stored(tiny_defaults, tmp_path, monkeypatch):
    with tarfile.open(ROOT / "tests/format_1/run.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("expected.json").read_text())


def assert_answers_as_it_did(bot, expected):
    tokens, bot.detection_threshold = recorded_beams(bot), 0
    for turns, (beams, seeks, evidence) in zip(DIALOGUES, expected, strict=True):
        reply, (sources, probabilities) = bot.respond(turns), zip(*evidence, strict=True)
        assert tuple(one.source for one in reply.evidence) == sources
        np.testing.assert_allclose(
            [e.probability for e in reply.evidence], probabilities, atol=1e-4
        )
        assert reply.seeks_knowledge == pytest.approx(seeks, abs=1e-4)
        assert tokens[-1] == beams


def test_a_model_answers_as_it_did_and_exports_in_todays_format(stored):
    assert_answers_as_it_did(targ_jax.Targ.load("model", dtype="float32"), stored)
    assert main(["export", "--model=model", "--output=new"]) == 0
    assert json.loads(Path("new/targ.json").read_text())["format_version"] == FORMAT_VERSION
    assert_answers_as_it_did(targ_jax.Targ.load("new", dtype="float32"), stored)


def test_pytorch_opens_and_saves_it(stored):
    pytorch = pytest.importorskip("targ_jax.pytorch")
    pytorch.Targ.load("model").save("saved")
    assert_answers_as_it_did(pytorch.Targ.load("saved"), stored)


def test_a_stopped_run_goes_on_from_its_checkpoint(stored, capsys):
    assert main([*ARGUMENTS, "--workdir=stopped"]) == 0
    assert "Resuming from step 3" in capsys.readouterr().err
    assert targ_jax.Targ.load("stopped/model").respond("Pets?").evidence
    train = json.loads(Path("stopped/config.json").read_text())["config"]["train"]
    assert (train["phrase_weight"], train["generator_learning_rate"]) == (0, 1e-4)


def test_a_custom_run_keeps_the_defaults_that_it_was_started_with(stored):
    record = json.loads(Path("stopped/config.json").read_text())
    config = load_config("custom", ["--config.knowledge=faq.csv"])
    stored_train = record["config"]["train"] | {"vary_dialogues": True}
    record["config"] = json.loads(config.to_json())
    record["config"]["encoder"], record["data"] = encoder_names(config)[0], {}
    for later in ("search_encoder", "generator_encoder_layers", "generator_decoder_layers"):
        del record["config"][later]
    record["config"]["train"] = stored_train
    record["config"]["train"] |= {"frozen": ["generator.encoder."], "knowledge_examples": 1500}
    Path("stopped/config.json").write_text(json.dumps(record))
    for _ in range(2):
        config = load_config("custom", ["--config.knowledge=faq.csv"])
        assert not agree(epath.Path("stopped"), config, {"train": Split((), ())}, 1)["finds_labels"]
        assert (config.train.frozen, config.train.knowledge_examples) == (
            ("generator.encoder.",),
            1500,
        )


def test_training_can_start_from_it(stored):
    unmoved = [
        f"--config.train.{part}_learning_rate=0" for part in ("head", "encoder", "generator")
    ]
    flags = ["--config.init_from=model", "--config.train.joint_epochs=1", *unmoved]
    assert main([*ARGUMENTS, *flags, "--workdir=tuned"]) == 0
    assert_answers_as_it_did(targ_jax.Targ.load("tuned/model", dtype="float32"), stored)


def test_a_later_format_is_refused(stored):
    path = Path("model/targ.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    with pytest.raises(targ_jax.TargError, match="format 99 needs a newer"):
        targ_jax.Targ.load("model")
