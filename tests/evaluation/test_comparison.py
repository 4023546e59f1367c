import json
import shutil

from targ_jax.evaluation.comparison import TOTALS, compare, resampled, with_interval
from targ_jax.main import main


def test_the_bootstrap_draws_whole_dialogues():
    means = resampled([(3, 3), (0, 1)])
    assert set(means[1:]) == {0, 0.75, 1}
    assert with_interval(means) == "0.750 (0.000 to 1.000)"


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def test_runs_are_set_against_the_first_where_their_turns_are_the_same(faq_run, tmp_path):
    heavy = shutil.ignore_patterns("model", "checkpoints")
    runs = [shutil.copytree(faq_run.workdir, tmp_path / name, ignore=heavy) for name in "abc"]
    edit(runs[1] / "config.json", lambda record: record["config"].update(seed=7))

    def improve(totals):
        totals["figures"]["r@1"] = [(hits + n / 4, n) for hits, n in totals["figures"]["r@1"]]

    edit(runs[1] / "eval/val" / TOTALS, improve)
    edit(runs[2] / "eval/val" / TOTALS, lambda totals: totals.update(digest="other"))
    (_, settings), (header, rows) = compare(runs)
    assert settings == [["seed", "0", "7", "0"]]
    assert header[0] == "val"
    names = [row[0] for row in rows]
    assert "selection.mrr@5" in names
    assert rows[names.index("r@1 (95%)") + 1][2:] == ["+0.250 (+0.250 to +0.250)", "not paired"]


def test_a_folder_that_is_no_run_is_named(tmp_path, capsys):
    assert main(["compare", str(tmp_path)]) == 1
    assert "not a run" in capsys.readouterr().err
