import json
import shutil

import numpy as np
import pytest

from benchmarks import ablation, robustness, wording
from benchmarks.own.__main__ import main as compare
from benchmarks.own.sets import SMALL, calibration_error
from targ_jax.data.benchmarks import SAMPLE_DIR
from targ_jax.data.dstc9 import read_split
from targ_jax.data.types import Turn, by_dialogue


@pytest.mark.slow
def test_the_ablation_has_a_row_for_each_variant(document_run, tmp_path, capsys):
    flags = [f"--workdir={tmp_path}", "--seeds=1", *document_run.but({"generator": ""}).overrides]
    ablation.main([*flags, "--variants", "default", "no_attention"])
    first, second = (line.split(" | ") for line in capsys.readouterr().out.splitlines()[2:])
    assert (first[0], second[0]) == ("| default", "| no_attention")
    assert float(second[3].split()[0]) == pytest.approx(
        float(second[1]) - float(first[1]), abs=2e-3
    )


def test_each_departure_keeps_those_before_it():
    config = ablation.variant_config("doc2dial", "frozen_encoders", [])
    assert (config.encoder, config.model.shared_encoder) == ("", False)
    assert (config.model.token_evidence, config.model.members) == (False, 1)


@pytest.mark.slow
def test_each_wording_is_scored(faq_run, capsys):
    wording.main([f"--model={faq_run.model}", f"--data_dir={SAMPLE_DIR}"])
    rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()[2:]]
    assert len(rows) == 7
    assert (rows[-1][0], rows[-1][-1]) == ("The passage alone", "100%")


def test_calibration_error_weighs_each_bin_by_its_size():
    confidences, hits = np.array([0.95, 0.95, 0.95, 0.15]), np.array([1, 1, 0, 0])
    assert calibration_error(confidences, hits) == pytest.approx((0.85 + 0.15) / 4)


@pytest.mark.slow
def test_the_search_is_scored_beside_its_peers(tiny, tmp_path, capsys):
    pytest.importorskip("sentence_transformers")
    for name in ("vet", "shop"):
        shutil.copytree(SMALL / name, tmp_path / name)
    compare([f"--sets={tmp_path}", f"--encoder={tiny}/bert", f"--peer_encoder={tiny}/bert"])
    rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()[2:]]
    first = {row[0]: float(row[1]) for row in rows}
    assert len(first) == 9
    assert first["targ-jax"] > first["sentence-transformers, bert"]  # whose weights are random


def test_a_mangled_turn_has_no_case_punctuation_or_digits():
    mangle = robustness.Mangler(["The Heron Lodge"])
    heard = [mangle(Turn("user", f"Is the Heron Lodge open at {n}?")).text for n in range(20, 50)]
    assert all(text.replace(" ", "").isalpha() and text.islower() for text in heard)
    assert "twenty" in heard[1]
    assert 5 < sum("heron lodge" in text for text in heard) < 20


def test_robustness_scores_only_the_dialogues_that_have_transcripts(tmp_path):
    split = read_split(SAMPLE_DIR, "val", labelled=True)
    own = by_dialogue(split.examples)[-1]
    turns = own[-1].dialogue.turns
    lines = [json.dumps([turn.text, turn.text.upper()]) for turn in turns]
    (tmp_path / "heard.jsonl").write_text("\n".join(lines))
    scored, hear = robustness.transcribed(split, tmp_path / "heard.jsonl")
    assert set(own) <= set(scored.examples) < set(split.examples)
    for turn in turns:
        assert hear(turn).text == (turn.text.upper() if turn.speaker == "user" else turn.text)


def test_robustness_scores_both_forms(faq_run, capsys):
    robustness.main([f"--model={faq_run.model}", f"--data_dir={SAMPLE_DIR}"])
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines()[2:]]
    assert [row[0] for row in rows] == ["| as written", "| as heard"]
    assert all(0 <= float(row[1]) <= 1 for row in rows)
