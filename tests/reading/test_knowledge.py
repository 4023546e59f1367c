import logging
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from targ_jax.data.benchmarks import SAMPLE_DIR
from targ_jax.data.types import Factoid
from targ_jax.errors import TargError
from targ_jax.reading import formats
from targ_jax.reading import knowledge as module
from targ_jax.reading.knowledge import read_knowledge, write_knowledge

TABLE = 'question,answer\nCafé?,"Oui ☕\n[USER]"\n'


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE,
        TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE.replace(" ", "\xa0"),
        unicodedata.normalize("NFD", TABLE),
    ],
)
def test_encodings_of_one_text_read_alike(tmp_path, text):
    (tmp_path / "faq.CSV").write_bytes(text.encode())
    assert read_knowledge(tmp_path / "faq.CSV") == (
        Factoid("Oui ☕\n[USER]", "faq", "faq.CSV, row 2", question="Café?", id="a3888484296764f0"),
    )


def test_a_folder_is_read_in_order_without_hidden_or_foreign_files(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "b.tsv").write_text("question\tanswer\nPets?\tYes.")
    for name in ("a/hours.txt", "c.md", ".draft.md", "logo.png"):
        (tmp_path / name).write_text("Open daily.")
    assert [f.source for f in read_knowledge(tmp_path)] == ["a/hours.txt", "b.tsv, row 2", "c.md"]


def test_bad_files_are_named_and_block_nothing_unless_strict(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("targ_jax"), "propagate", True)
    (tmp_path / "a.md").write_bytes(b"caf\xe9")
    (tmp_path / "b.txt").write_text(TABLE.replace(",", "\t") + "Tea?\t\n", encoding="utf-16")
    (tmp_path / "logo.png").touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    reading = module.read_files(tmp_path)
    assert [factoid.question for factoid in reading.knowledge] == ["Café?"]
    assert (reading.read, reading.other_kinds) == (["b.txt"], ["logo.png"])
    for news in ("a.md, line 1: not UTF-8", "b.txt, row 3: has no answer", "logo.png"):
        assert news in caplog.text
    with pytest.raises(TargError, match=r"a.md, line 1: .*\(and 1 more\)"):
        read_knowledge(tmp_path, strict=True)


def test_both_benchmarks_are_told_by_content(tiny):
    assert read_knowledge(SAMPLE_DIR / "data/knowledge.json")[0].source == "hotel/1/0"
    assert read_knowledge(tiny / "doc2dial" / "doc2dial_doc.json")[0].topic == "Parking permits"


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.builds(Factoid, st.text("a \r\n\u2028\0é😀"), st.text(), st.text()), min_size=1))
def test_stored_knowledge_reads_back_exactly(tmp_path_factory, factoids):
    knowledge = (*factoids, Factoid("Title\n", "t", "s", "q", "n", "d", heading=True))
    path = tmp_path_factory.getbasetemp() / "model/knowledge.jsonl"
    write_knowledge(knowledge, path)
    assert read_knowledge(path) == knowledge


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("faq.csv", b"question,answer\n", "faq.csv: holds no knowledge"),
        ("faq.csv", b"question,answer\ncaf\xe9,x", "faq.csv, line 2: not UTF-8"),
        ("a.txt", "Open daily.".encode("utf-16-le"), "a.txt, line 1: not UTF-8"),
        ("a.md", b"# Only a title\n", "a.md: holds no knowledge"),
        ("k.json", b"{}", "k.json: holds no FAQs"),
        ("k.json", b'{"hotel": {"1', "k.json: not valid JSON"),
        ("k.jsonl", b'\n{"text": "x"}', "k.jsonl, line 2: .*`topic`"),
        ("faq.xlsx", b"PK", "faq.xlsx: is damaged"),
        ("faq.pdf", b"%PDF", "faq.pdf: is damaged"),
        ("faq.odt", b"PK", "faq.odt: knowledge must be .csv"),
    ],
)
def test_unusable_files_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(TargError, match=message):
        read_knowledge(tmp_path / name)


def test_missing_knowledge_is_named(tmp_path):
    with pytest.raises(TargError, match="absent: no such file or folder"):
        read_knowledge(tmp_path / "absent")
    with pytest.raises(TargError, match=r"holds no \.csv"):
        read_knowledge(tmp_path)


def test_limits_are_enforced(tmp_path, monkeypatch):
    path = tmp_path / "a.md"
    path.write_text("# A\nOne.\n# B\nTwo.\n# C\nThree.")
    monkeypatch.setattr(module, "MAX_FACTOIDS", 2)
    with pytest.raises(TargError, match="over the limit of 2 factoids"):
        read_knowledge(path)
    path.write_text("- a\n" * (formats.MAX_DOCUMENT_LINES + 1))
    with pytest.raises(TargError, match="over the limit of 200,000 lines"):
        read_knowledge(path)
    with path.open("w") as file:
        file.truncate(formats.MAX_TEXT_MEGABYTES * 10**6 + 1)
    with pytest.raises(TargError, match="over the limit of 20 MB"):
        read_knowledge(path)
