import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from targ_jax.generation.repairs import as_excerpt, mended, without_slips

FARES = "Tolls are included in the price. Tipping is not required."


@pytest.mark.parametrize(
    ("draft", "passage", "wanted"),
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
def test_a_near_copy_becomes_the_passage(draft, passage, wanted):
    assert without_slips(draft, passage) == wanted


@pytest.mark.parametrize(
    "draft", ["No, tipping is not required.", "You need not leave a tip.", "Which fare?", ""]
)
def test_whole_sentences_and_other_words_are_left_to_the_check(draft):
    assert without_slips(draft, FARES) == draft


RECORD = "keep a record of all calls , with their dates. Send it to us. We reply in a week."


@pytest.mark.parametrize(
    ("draft", "wanted"),
    [
        (
            "You must keep a record of all dates. Keep a record of all dates.",
            "You must keep a record of all calls , with their dates.",
        ),
        ("Do you keep a record?", "Do you keep a record of all calls , with their dates?"),
        ("Send it to keep a record of all calls", "Send it to us."),
        ("Send it to us", "Send it to us."),
        (RECORD, "keep a record of all calls , with their dates. Send it to us."),
        ("Have you written?", ""),
        ("", ""),
    ],
)
def test_a_copy_of_clauses_keeps_its_opening_and_goes_on_in_their_words(draft, wanted):
    assert as_excerpt(draft, RECORD) == wanted


def test_a_clause_of_one_word_is_said_once():
    assert as_excerpt("Note:Note:Note:", "Note:") == "Note."


def test_an_unfinished_draft_is_used_only_where_the_clauses_finish_it():
    beams = [("Please send it to", False), ("You would have to", False), ("Write soon.", True)]
    assert mended(beams, RECORD, is_clauses=True) == ["Please send it to us."]
    assert mended(beams, RECORD, is_clauses=False) == ["Write soon."]


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 16), st.lists(st.sampled_from(RECORD.split()), max_size=12))
def test_whatever_follows_a_copied_start_is_an_excerpt(start, rest):
    draft = " ".join([*RECORD.split()[start : start + 4], *rest])
    assert as_excerpt(draft, RECORD).rstrip(".") in RECORD
