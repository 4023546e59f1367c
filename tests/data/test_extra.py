import pytest

from targ_jax.data.extra import read_extra
from targ_jax.data.types import Label
from targ_jax.errors import TargError


def test_each_kind_of_file_gives_its_labels(tmp_path):
    (tmp_path / "a-seeking-turns.jsonl").write_bytes(b'\xef\xbb\xbf"Pets?"\r\n\r\n')
    (tmp_path / "other-turns.jsonl").write_text('"Book it."')
    (tmp_path / "replies.jsonl").write_text('{"turn": "Fee?", "grounding": "5.", "reply": "Five."}')
    assert {e.dialogue.turns[0].text: e.label for e in read_extra(tmp_path)} == {
        "Pets?": Label(True),
        "Book it.": Label(False),
        "Fee?": Label(True, reply="Five.", passage="5."),
    }


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("turns.jsonl", '"Pets?"', "has nothing in files named"),
        ("other-turns.jsonl", "{}", r"other-turns\.jsonl, line 1: Expected `str`"),
        ("replies.jsonl", '{"turn": "a", "grounding": " ", "reply": "b"}', "line 1: its grounding"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, name, line, message):
    (tmp_path / name).write_text(line)
    with pytest.raises(TargError, match=message):
        read_extra(tmp_path)
