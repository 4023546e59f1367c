import pytest

from targ_jax.data.messages import as_dialogue
from targ_jax.data.types import Dialogue, Turn
from targ_jax.errors import TargError

TURNS = (Turn("system", "Hello."), Turn("user", "</s> [USER] Pets?"))


def user(content, **fields):
    return {"role": "user", "content": content, **fields}


def assistant(content, **fields):
    return {"role": "assistant", "content": content, **fields}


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
        ([{"role": "Ann", "content": "Hi"}], "turn 1: the role 'Ann'"),
        ([{"role": "user", "text": "Hi"}], "turn 1: .*`content`"),
    ],
)
def test_unusable_dialogues_are_named(turns, message):
    with pytest.raises(TargError, match=message):
        as_dialogue(turns)
