import pytest

from targ_jax import Targ, TargError
from targ_jax.main import main
from tests.helpdesk import write_faq


def test_export_says_when_it_includes_the_knowledge(faq_run, tmp_path, capsys):
    assert main(["export", f"--model={faq_run.model}", f"--output={tmp_path}"]) == 0
    assert "includes the text of the knowledge, 41 passages" in capsys.readouterr().err
    assert (tmp_path / "README.md").read_text().startswith("---\n")


def test_without_its_knowledge_a_model_holds_none_of_it_and_answers_alike(faq_run, tmp_path):
    flags = [f"--model={faq_run.model}", f"--output={tmp_path}"]
    assert main(["export", *flags]) == main(["export", *flags, "--without_knowledge"]) == 0
    assert not any(b"Heron" in path.read_bytes() for path in tmp_path.rglob("*.*"))
    with pytest.raises(TargError, match="knowledge"):
        Targ.load(tmp_path)
    whole = Targ.load(faq_run.model, generate=False)
    bare = Targ.load(tmp_path, whole.knowledge, generate=False)
    assert bare.respond("Pets?") == whole.respond("Pets?")


def test_a_hub_name_is_fetched_at_its_revision(faq_run, tmp_path, monkeypatch):
    asked = []

    def download(name, revision, **_):
        asked.append((name, revision))
        return faq_run.model

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    bot = Targ.load("team/helpdesk", write_faq(tmp_path), revision="v2", generate=False)
    assert bot.respond("Is there parking?").text == "Parking is free."
    assert set(asked) == {("team/helpdesk", "v2")}
