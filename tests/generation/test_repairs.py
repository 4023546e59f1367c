import pytest

from targ_jax.generation.generator import without_slips

FARES = "Tolls are included in the price. Tipping is not required."


@pytest.mark.parametrize(
    ("draft", "passage", "mended"),
    [
        ("Tolls are not required. Anything else?", FARES, f"{FARES} Anything else?"),
        (
            "Hero Lodge has free parking.",
            "Heron Lodge has free parking",
            "Heron Lodge has free parking.",
        ),
        ("Yes, we open at 6 am am.", "Yes, we open at 6 am.", "Yes, we open at 6 am."),
        ("We open at 6 am am.", "Yes, we open at 6 am.", "We open at 6 am."),
    ],
)
def test_a_near_copy_becomes_the_passage(draft, passage, mended):
    assert without_slips(draft, passage) == mended


@pytest.mark.parametrize(
    "draft", ["No, tipping is not required.", "You need not leave a tip.", "Which fare?", ""]
)
def test_whole_sentences_and_other_words_are_left_to_the_check(draft):
    assert without_slips(draft, FARES) == draft
