import csv
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from targ_jax.evaluation.outcomes import Outcomes, wilson
from targ_jax.main import main
from tests.helpdesk import FAQ, write_faq

LABELLED = """question,faq
Can my dog come?,pets
Is there parking?,"faq.csv, row 3"
Are pets allowed?,Is there parking?
=1+1 <script>,none
"""


@pytest.fixture
def evaluate(tiny_defaults, tmp_path, capsys):
    def run(questions, *flags, name="questions.csv", status=0):
        (tmp_path / name).write_text(questions)
        files = [f"--knowledge={write_faq(tmp_path)}", f"--questions={tmp_path / name}"]
        arguments = ["evaluate", *files, f"--output={tmp_path}/out", "--threshold=0.99", *flags]
        assert main(arguments) == status
        output, errors = capsys.readouterr()
        return errors if status else json.loads(output)

    return run


def replies(folder):
    return list(csv.DictReader((folder / "out/replies.csv").open(encoding="utf-8-sig")))


def test_labels_may_be_ids_sources_questions_or_none(evaluate, tmp_path):
    scores = evaluate(LABELLED, "--precision=0.6")
    assert (scores["first"], scores["answered"], scores["declined"]) == (0.667, 0.667, 1)
    assert scores["intervals"]["first"] == [0.208, 0.939]
    assert scores["for_precision"]["precision"] >= 0.6
    assert set(scores["plain_search"]) == {"vector search", "BM25"}
    assert [row["verdict"] for row in replies(tmp_path)] == ["right", "right", "wrong", "right"]
    assert replies(tmp_path)[-1]["question"].startswith("'=")
    report = (tmp_path / "out/report.html").read_text()
    assert "<svg" in report
    assert "<script" not in report


def test_dialogues_are_read_from_json_lines(evaluate):
    line = {"turns": ["Hello", "Hi.", "Is there parking?"], "sources": ["faq.csv, row 3"]}
    assert evaluate(json.dumps(line), name="questions.jsonl")["first"] == 1


def test_unlabelled_questions_are_listed_and_a_reviewed_table_is_kept(evaluate, tmp_path):
    for _ in range(2):
        assert "first" not in evaluate("question\nIs there parking?\n")
    assert replies(tmp_path)[0]["reply"] == "Parking is free."
    (tmp_path / "out/replies.csv").write_text("reviewed")
    assert "choose another --output" in evaluate("question\nPets?\n", status=1)


def test_every_bad_label_is_named(evaluate):
    errors = evaluate("question,source\nA?,cats\nB?,pets\nC?,vans\n", status=1)
    assert "row 2: 'cats'" in errors
    assert "row 4: 'vans'" in errors


def test_wilsons_interval():
    assert wilson(np.arange(100) < 50) == [0.404, 0.596]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.floats(0.01, 1)), min_size=1), st.floats(0.1, 1))
def test_a_threshold_reaches_the_precision_and_no_lower_one_does(cases, wanted):
    right, scores = map(np.array, zip(*cases, strict=True))
    threshold = Outcomes(right, right, scores, right).threshold(wanted)
    enough = [score for score in scores if right[scores >= score].mean() >= wanted]
    assert bool(enough) == (threshold is not None)
    if enough:
        assert ((scores >= threshold) == (scores >= min(enough))).all()


def test_inspect_shows_passages_what_was_skipped_and_clashes(tmp_path, capsys):
    write_faq(tmp_path, FAQ + "x,is there PARKING,It costs 5.,,,\ny,Unanswered?,,,,\n")
    (tmp_path / "logo.png").touch()
    assert main(["inspect", f"--knowledge={tmp_path}"]) == 0
    output = capsys.readouterr().out
    expected = ["? Can my dog come?", "skipped: logo.png", "row 6", "conflict: Is there parking?"]
    assert all(part in output for part in expected)
