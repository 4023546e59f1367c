import json

from targ_jax import Targ
from targ_jax.data.types import Span, Split
from targ_jax.reading.logs import read_dialogues
from targ_jax.training.alignment import with_found_labels
from tests.helpdesk import write_faq
from tests.runs import TinyRun

TURNS = ["user,Dog?", "agent,Are pets allowed?", "user,Van?", "agent,Is there parking?"]


def write_logs(folder, count):
    """A random encoder is sure only of an FAQ's own wording, so the agent repeats that."""
    rows = [f"{ticket},{turn}" for ticket in range(count) for turn in TURNS]
    (folder / "logs.csv").write_text("\n".join(["ticket,role,text", *rows]))
    return folder / "logs.csv"


def test_a_reply_gets_its_passage_which_then_grounds_the_history(tiny_defaults, tmp_path):
    bot = Targ.load(knowledge=write_faq(tmp_path))
    raw = Split(bot.knowledge, read_dialogues(write_logs(tmp_path, 1), bot.knowledge))
    first, second = with_found_labels(raw, bot.selector.retriever, "train").examples
    pets, cars = Span(0, 0), Span(1, 1)
    assert (first.label.span, second.label.span) == (pets, cars)
    assert second.label.history == (pets, pets, cars)
    assert second.dialogue == raw.examples[1].dialogue


def test_raw_logs_train_a_model_that_is_scored_before_and_after(tiny, tmp_path, capsys):
    (tmp_path / "asked.csv").write_text("question,id\nCan my dog come?,pets\n")
    fields = {"knowledge": write_faq(tmp_path), "dialogues": write_logs(tmp_path, 10)}
    fields |= {"questions": tmp_path / "asked.csv", "generator": ""}
    run = TinyRun.faq(tiny, tmp_path / "run").but(fields)
    run.config_file = "custom.py"
    run.train()
    output, log = capsys.readouterr()
    assert "Of 18 train replies with no label, 18 come from a passage" in log
    scores = json.loads(output)
    assert scores["questions"]["first"] == scores["questions_before_training"]["first"] == 1
    assert scores["val"]["r@1"] >= scores["val_before_training"]["r@1"]
    assert "val_before_training" in (run.workdir / "report.html").read_text()
