import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from targ_jax.data.types import Factoid, Label, Span, by_dialogue
from targ_jax.errors import TargError
from targ_jax.reading.logs import read_dialogues
from tests.data.test_messages import assistant, user

KNOWLEDGE = (Factoid("Dogs only.", "faq", "faq.csv, row 2", question="Pets?"),)


def read(tmp_path, messages):
    path = tmp_path / "chats.jsonl"
    path.write_bytes(f"\ufeff\r\n{json.dumps({'messages': messages})}\r\n".encode())
    return read_dialogues(path, KNOWLEDGE)


def test_each_reply_is_an_example_whose_grounding_is_given_unknown_or_none(tmp_path):
    examples = read(
        tmp_path,
        [
            {"role": "system", "content": "Be brief."},
            assistant("Hello."),
            user("My dog?"),
            assistant("Welcome.", grounding="Pets?"),
            user("My cat?"),
            assistant("No."),
            user("Thanks."),
            assistant("Bye.", grounding=None),
        ],
    )
    pets = Span(0, 0)
    assert [(e.id, len(e.dialogue.turns), e.label) for e in examples] == [
        ("line 2, message 4", 2, Label(True, pets, "Welcome.", (None, pets))),
        ("line 2, message 6", 4, Label(True, None, "No.", (None, pets, pets, None))),
        ("line 2, message 8", 6, Label(False)),
    ]


def test_openais_form_is_read(tmp_path):
    calls = [
        {"role": "assistant", "tool_calls": [{"id": "1"}]},
        {"role": "function", "content": "7"},
    ]
    parts = [{"type": "image_url", "image_url": {}}, {"type": "text", "text": "And this?"}]
    (example,) = read(
        tmp_path,
        [user("Hi"), *calls, assistant("Go away.", weight=0), user(parts), assistant("Yes.")],
    )
    assert [turn.text for turn in example.dialogue.turns] == ["Hi", "Go away.", "And this?"]


def test_each_citation_is_learnt_and_dialogues_that_open_alike_stay_apart(tmp_path):
    first = [
        user("Hi"),
        assistant("Yes.", grounding=["Pets?", "Dogs only."]),
        user("So?"),
        assistant("No."),
    ]
    examples = read(tmp_path, first)
    assert [example.label.span for example in examples] == [Span(0, 0), Span(0, 0), None]
    assert list(map(len, by_dialogue(examples * 3))) == [3, 3, 3]


@pytest.mark.parametrize(
    ("messages", "message"),
    [
        ([], "chats.jsonl, line 2: a dialogue needs messages"),
        ([user("Hi")] * 2001, "line 2, message 1: has over 2,000"),
        ([user("Hi")], "chats.jsonl: holds no assistant message"),
        ([user("Hi"), assistant("No.", grounding="Cats")], "line 2, message 2: .*'Cats' is not in"),
        ([user("Hi", grounding="Pets?")], "line 2, message 1: only an assistant's reply"),
        ([user(3)], "line 2, message 1: .*content"),
    ],
)
def test_unusable_files_are_named(tmp_path, messages, message):
    with pytest.raises(TargError, match=message):
        read(tmp_path, messages)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "Ticket ID,Author type,Body\n7,End-user,Dog?\n8,Agent,Hi\n7,Agent,Yes.\n"),
        (
            "a.csv",
            "chat_id;speaker;text;time\n1;bot;Yes.;2026-01-02 10:01\n1;human;Dog?;2026-01-02",
        ),
        ("a.tsv", "Customer\tAgent\nDog?\tYes.\n"),
        ("a.csv", "id,role,content,grounding\n1,user,Dog?,\n1,assistant,Yes.,\n"),
        ("a.jsonl", '{"question": "Dog?", "answer": "Yes."}'),
        (
            "a.jsonl",
            '{"conversations": [{"from": "human", "value": "Dog?"},'
            ' {"from": "gpt", "value": "Yes."}]}',
        ),
        (
            "a.jsonl",
            '{"conversationId": 0, "role": "customer", "message": "Dog?"}\n'
            '{"conversationId": 0, "role": "agent", "message": "Yes."}',
        ),
    ],
)
def test_usual_exports_give_the_same_example(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    (example,) = read_dialogues(tmp_path / name, KNOWLEDGE)
    assert example.dialogue.turns == (("user", "Dog?"),)
    assert example.label == Label(True, None, "Yes.", (None,))


def test_every_bad_label_is_reported_at_once(tmp_path):
    rows = ["id,role,text,grounding", "1,user,A,", "1,agent,B,Cats", "1,Ann,C,", ",user,D,"]
    (tmp_path / "a.csv").write_text("\n".join(rows))
    with pytest.raises(TargError, match="3 faults") as raised:
        read_dialogues(tmp_path / "a.csv", KNOWLEDGE)
    for fault in ("row 3: the grounding 'Cats'", "row 4: the role 'Ann'", "row 5: has no `conv"):
        assert fault in str(raised.value)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.permutations([0, 0, 0, 0, 1, 1, 2, 2]))
def test_interleaved_conversations_stay_apart(tmp_path_factory, order):
    path, rows = tmp_path_factory.mktemp("logs") / "a.csv", ["ticket,role,text"]
    for place, ticket in enumerate(order):
        said = order[:place].count(ticket)
        rows.append(f"{ticket},{'agent' if said % 2 else 'user'},{ticket}-{said}")
    path.write_text("\n".join(rows))
    examples = read_dialogues(path, KNOWLEDGE)
    assert len(examples) == 4
    for example in examples:
        texts = [*(turn.text for turn in example.dialogue.turns), example.label.reply]
        assert texts == [f"{texts[0][0]}-{n}" for n in range(len(texts))]
