import io
import json
import shutil

import pytest

from targ_jax.cli.config_file import load_config
from targ_jax.config import VARIANTS
from targ_jax.data.benchmarks import SAMPLE_DIR
from targ_jax.main import main
from tests.runs import ROOT, assert_same_weights, finish, start


def predict(run, data_dir, split, output):
    flags = [f"--model={run.model}", f"--data_dir={data_dir}", f"--split={split}"]
    assert main(["predict", *flags, f"--output={output}", "--dtype=float32"]) == 0
    return output


def read(path):
    return json.loads(path.read_text())


def test_dstc9_predictions_need_no_labels(faq_run, tmp_path, capsys):
    blind = shutil.copytree(SAMPLE_DIR, tmp_path / "data", ignore=shutil.ignore_patterns("labels*"))
    written = predict(faq_run, blind, "val", tmp_path / "out") / "predictions.json"
    assert read(written) == read(faq_run.workdir / "eval/val/predictions.json")

    capsys.readouterr()
    labels = SAMPLE_DIR / "data/val/labels.json"
    assert main(["score", f"--references={labels}", f"--predictions={written}"]) == 0
    scores = read(faq_run.workdir / "eval/val/scores.json")
    about = scores.pop("about")
    assert json.loads(capsys.readouterr().out) == scores
    assert (about["model"], about["split"], about["turns"]) == (str(faq_run.model), "val", 24)
    assert about["settings"]["reply.beams"] == 2
    assert read(written.with_name("about.json"))["data"] == str(blind)


@pytest.mark.parametrize("turns_kept", [None, 2])
def test_doc2dial_predictions_ignore_labels_and_later_turns(
    document_run, tiny, tmp_path, turns_kept
):
    folder = shutil.copytree(tiny / "doc2dial", tmp_path / "data")
    file = folder / "doc2dial_dial_validation.json"
    content = read(file)
    for domain in content["dial_data"].values():
        for dialogue in (dialogue for dialogues in domain.values() for dialogue in dialogues):
            dialogue["turns"] = dialogue["turns"][:turns_kept]
            for turn in dialogue["turns"]:
                del turn["references"], turn["da"]
            if turns_kept:  # even the reply that is being predicted
                dialogue["turns"][-1]["utterance"] = "Something else entirely."
    file.write_text(json.dumps(content))
    output = predict(document_run, folder, "validation", tmp_path / "out")
    for name, key in [("grounding.json", "prediction_text"), ("responses.json", "utterance")]:
        full = {e["id"]: e[key] for e in read(document_run.workdir / "eval/validation" / name)}
        found = {e["id"]: e[key] for e in read(output / name)}
        assert found == {id: full[id] for id in (["v1_1", "v2_1"] if turns_kept else full)}


def test_any_model_predicts_any_benchmark(faq_run, tiny, tmp_path):
    output = predict(faq_run, tiny / "doc2dial", "validation", tmp_path)
    assert all(entry["prediction_text"] for entry in read(output / "grounding.json"))


def test_chat_works_from_a_pipe(document_run, tmp_path, monkeypatch, capsys):
    (tmp_path / "faq.csv").write_text("question,answer\nPets?,[red]Cats\x1b[2J only.\n")
    monkeypatch.setattr("sys.stdin", io.StringIO("Pets?\n\n/new\nCats?\n/quit\nUnread?\n"))
    assert main(["chat", f"--model={document_run.model}", f"--knowledge={tmp_path}/faq.csv"]) == 0
    output = capsys.readouterr().out
    assert output.count("bot> ") == 2
    assert "100% faq (faq.csv, row 2): [red]Cats [2J only." in output


def test_chat_needs_no_model_and_keeps_a_list_on_its_lines(tiny, tmp_path, monkeypatch, capsys):
    (tmp_path / "help.md").write_text("# How do I pay?\n\n1. Sign in.\n2. Press Pay.\n")
    monkeypatch.setattr("sys.stdin", io.StringIO("How do I pay?\n"))
    assert main(["chat", f"--knowledge={tmp_path}", f"--encoder={tiny}/bert"]) == 0
    assert "bot> 1. Sign in.\n     2. Press Pay.\n" in capsys.readouterr().out


def test_export_replaces_only_a_model(faq_run, tmp_path, capsys):
    (tmp_path / "thesis.txt").write_text("mine")
    assert main(["export", f"--model={faq_run.model}", f"--output={tmp_path}"]) == 1
    assert "not a model folder" in capsys.readouterr().err
    arguments = ["export", f"--model={faq_run.model}", f"--output={tmp_path}/out"]
    assert main(arguments) == 0
    (tmp_path / "out/notes.txt").write_text("mine")
    assert main(arguments) == 0
    assert (tmp_path / "out/notes.txt").read_text() == "mine"
    assert_same_weights(faq_run.model, tmp_path / "out")


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--config.train.joint_epoch=1", "did you mean --config.train.joint_epochs?"),
        ("--config.seed=many", "--config.seed=many: wants =VALUE, such as 0"),
        ("--config.train.selection_weight=2", "selection_weight is 2.0, but must be from 0 to 1"),
        ("--config.model.attentions=dot,inner", "config.model.attentions"),
        ("--config=configs/dstc9.py:papr", "variant 'papr' is not one of"),
        ("--config=elsewhere/dstc9.py", "no such config file"),
    ],
)
def test_a_bad_config_gets_one_line(flag, message, capsys):
    assert main(["--config=configs/dstc9.py", flag]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize("name", ["dstc9", "doc2dial"])
def test_every_variant_is_a_config_of_its_own(name):
    configs = [load_config(f"{ROOT}/configs/{name}.py:{variant}", []) for variant in VARIANTS]
    assert len({config.name for config in configs}) == len(VARIANTS)
    assert not configs[-1].model.token_evidence


def test_help_imports_nothing_heavy():
    _, imports = finish(start("-X", "importtime", "-m", "targ_jax.main", "--help"))
    assert "argparse" in imports
    assert "numpy" not in imports
