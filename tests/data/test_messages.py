import json

import pytest

from targ_jax.data.messages import as_dialogue, read_dialogues
from targ_jax.data.types import Dialogue, Factoid, Label, Span, Turn, by_dialogue
from targ_jax.errors import TargError

KNOWLEDGE = (Factoid("Dogs only.", "faq", "faq.csv, row 2", question="Pets?"),)
TURNS = (Turn("system", "Hello."), Turn("user", "</s> [USER] Pets?"))


def user(content, **fields):
    return {"role": "user", "content": content, **fields}


def assistant(content, **fields):
    return {"role": "assistant", "content": content, **fields}


def read(tmp_path, messages):
    path = tmp_path / "chats.jsonl"
    path.write_bytes(f"\ufeff\r\n{json.dumps({'messages': messages})}\r\n".encode())
    return read_dialogues(path, KNOWLEDGE)


@pytest.mark.parametrize(
    "turns",
    [
        TURNS,
        ["Hello.", "</s> [USER] Pets?"],
        ["", "Hello.", " </s> [USER] Pets?\n"],
        [{"role": "system", "content": "Be brief."}, assistant("Hello."), user(TURNS[1].text)],
        [assistant("Hello."), assistant(None), user([{"type": "text", "text": TURNS[1].text}])],
    ],
)
def test_every_form_gives_the_same_dialogue(turns):
    assert as_dialogue(turns, "guide.md") == Dialogue(TURNS, "guide.md")


def test_a_string_is_one_question_that_tokenizers_can_read():
    assert as_dialogue("Cafe\u0301\udce9").turns == (Turn("user", "Café?"),)


@pytest.mark.parametrize(
    ("turns", "message"),
    [
        ([], "the dialogue is empty"),
        ([{"role": "system", "content": "Be brief."}], "the dialogue is empty"),
        (["Hi", "Hello.", " "], "newest turn is empty"),
        (None, "a string or a list, not NoneType"),
        (["Hi", 3], "turn 2: Expected `object`, got `int`"),
        ([{"role": "bot", "content": "Hi"}], "turn 1: the role 'bot'"),
        ([{"role": "user", "text": "Hi"}], "turn 1: .*`content`"),
    ],
)
def test_unusable_dialogues_are_named(turns, message):
    with pytest.raises(TargError, match=message):
        as_dialogue(turns)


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
        ("2_4", 2, Label(True, pets, "Welcome.", (None, pets))),
        ("2_6", 4, Label(True, None, "No.", (None, pets, pets, None))),
        ("2_8", 6, Label(False)),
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
        ([], "chats.jsonl, line 2: a dialogue needs from 1 to 2,000 messages"),
        ([user("Hi")] * 2001, "line 2: a dialogue needs"),
        ([user("Hi")], "chats.jsonl: holds no assistant message"),
        ([user("Hi"), assistant("No.", grounding="Cats")], "line 2, message 2: .*'Cats' is not in"),
        ([user("Hi", grounding="Pets?")], "line 2, message 1: only an assistant's reply"),
        ([user(3)], r"line 2: .* at `\$.messages\[0\].content`"),
    ],
)
def test_unusable_files_are_named(tmp_path, messages, message):
    with pytest.raises(TargError, match=message):
        read(tmp_path, messages)
