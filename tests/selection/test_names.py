import pytest

from targ_jax.selection.names import NameMatcher, hide_names

NAMES = ["gorse hill hotel", "q hotel", "pizza barn", "pizza barn west quay", "larkworth house"]
NAMES += ["prince", "lucky wok"]
COMMON = {"price", "lucky", "is", "i", "book", "liked"}
MATCHER = NameMatcher({name: {*name.split(), "hotel", "house", "the"} for name in NAMES}, COMMON)


@pytest.mark.parametrize(
    ("turn", "name"),
    [
        ("is the gorse hill hotel quiet", "gorse hill hotel"),
        ("is gorsehill quiet", "gorse hill hotel"),
        ("i liked larkwerth", "larkworth house"),
        ("i liked lark worth house", "larkworth house"),
        ("book pizza barn west quay", "pizza barn west quay"),
        ("book pizza barn", "pizza barn"),
        ("book prinse", "prince"),
    ],
)
def test_finds_the_name_meant(turn, name):
    first, *others = MATCHER.find(turn.split())
    assert first.alias.name == name
    assert not first.outdone
    assert all(mention.outdone for mention in others)


def test_a_word_that_all_names_use_is_no_mention():
    assert MATCHER.find(["i", "need", "a", "hotel"]) == []
    assert [mention.alias.name for mention in MATCHER.find(["the", "q", "hotel"])] == ["q hotel"]


def test_a_common_word_is_no_misspelling_and_a_weak_shortening():
    assert MATCHER.find(["the", "price"]) == []
    (common,), (rare,) = MATCHER.find(["lucky"]), MATCHER.find(["wok"])
    assert common.alias.name == rare.alias.name
    assert common.strength < rare.strength


def test_both_sides_hide_a_name_alike():
    words = ["does", "the", "gorse", "hil", "hotel", "have", "a", "spa"]
    assert hide_names(words, MATCHER.find(words)) == "does it have a spa"
    assert MATCHER.hide_own_name("does gorse hill have a spa", NAMES[0]) == "does it have a spa"
    assert MATCHER.hide_own_name("near pizza barn", NAMES[0]) == "near pizza barn"
