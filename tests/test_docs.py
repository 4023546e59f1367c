"""The manual's examples, run on a tiny model."""

import contextlib
import io
import re
import shlex

import pytest

from targ_jax import Targ
from targ_jax.main import main, make_parser
from tests.runs import ROOT, finish, start

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "CHANGELOG.md"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "bash")).splitlines()
    return [shlex.split(line, comments=True)[3:] for line in lines if "-m targ_jax.main" in line]


@pytest.fixture
def checkout(faq_run, tiny_defaults, tmp_path, monkeypatch):
    """A folder as `make quickstart` leaves it, with the manual's `faq.csv`."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    (tmp_path / "runs/quickstart").symlink_to(faq_run.workdir)
    (tmp_path / "help").mkdir()
    for path in ("faq.csv", "help/faq.csv"):
        (tmp_path / path).write_text(blocks(ROOT / "docs/knowledge.md", "csv")[0])


@pytest.mark.parametrize(
    "page", ["README.md", "docs/usage.md", "docs/replies.md", "docs/pytorch.md"]
)
def test_the_python_examples_answer(page, checkout, capsys, caplog):
    if "pytorch" in page:
        pytest.importorskip("torch")
        assert main(*commands(ROOT / page)) == 0
        capsys.readouterr()
    exec("\n".join(blocks(ROOT / page, "python")), names := {})
    assert capsys.readouterr().out.strip()
    if "pytorch" in page:
        assert_converted_as_it_is(names["generator"], names["tokenizer"], names["translator"])
        assert "writer failed" not in capsys.readouterr().err + caplog.text


def assert_converted_as_it_is(generator, tokenizer, translator):
    inputs = tokenizer("Dogs may stay.", text_target="Yes.", return_tensors="pt")
    source, target = (
        tokenizer.convert_ids_to_tokens(inputs[n][0]) for n in ("input_ids", "labels")
    )
    (scored,) = translator.score_batch([source], [target[:-1]])
    expected = generator(**inputs).logits[0].log_softmax(-1).gather(1, inputs["labels"].T)
    assert scored.log_probs == pytest.approx(expected.ravel().tolist(), abs=0.05)


def test_the_readme_chats_with_no_model(checkout, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("Are pets allowed?\n"))
    assert main(commands(ROOT / "README.md")[0]) == 0
    assert "bot> Yes, dogs and cats stay" in capsys.readouterr().out


def test_the_tutorial_goes_from_a_spreadsheet_to_a_served_assistant(tiny, tmp_path, capsys):
    page = ROOT / "docs/tutorial.md"
    for name, text in zip(("faq.csv", "questions.csv"), blocks(page, "csv"), strict=True):
        (tmp_path / name).write_text(text)
    inspect, evaluate, serve = commands(page)
    encoder = f"--encoder={tiny}/bert"
    with contextlib.chdir(tmp_path):
        assert main(inspect) == main([*evaluate, encoder]) == 0
    assert '"first": ' in capsys.readouterr().out
    assert (tmp_path / "scores/report.html").exists()
    server = start("-m", "targ_jax.main", *serve, encoder, "--port=0", folder=tmp_path)
    try:
        url = next(line for line in server.stderr if "Serving on" in line).split()[-1]
        exec(blocks(page, "python")[0].replace("http://127.0.0.1:8000", url), {})
    finally:
        server.terminate()
    finish(server)
    assert capsys.readouterr().out == "Dogs stay for 10 pounds a night. https://example.org/pets\n"


def test_a_run_without_dialogues_selects_as_no_model_does(checkout, tiny):
    flags = [f"--config.encoder={tiny}/bert", "--config.train.knowledge_examples=32"]
    assert main(["--config=configs/custom.py", "--config.knowledge=faq.csv", *flags]) == 0
    trained, untrained = Targ.load("runs/custom/model"), Targ.load(knowledge="faq.csv")
    assert trained.respond("Can my dog come?") == untrained.respond("Can my dog come?")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    for command in commands(page):
        assert make_parser().parse_args([word for word in command if "--config." not in word]).run
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / (file or page.name)).read_text(), re.M)
        assert anchor in {
            "",
            *(re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings),
        }
