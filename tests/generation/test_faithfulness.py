import pytest
from targ_jax.generation.faithfulness import contradicts, unsupported_facts, unsupported_names


@pytest.mark.parametrize(
    ("reply", "evidence"),
    [
        ("It is £10 a night.", "The fee is 10 GBP."),
        ("Check in from 3pm.", "Check-in opens at 3:00 p.m."),
        ("That takes two weeks.", "Allow 2 weeks."),
        ("You earn $1,360.", "Each 1360 dollars counts."),
        ("Call 1-800-555-0199.", "Call 1 - 800 - 555 - 0199."),
        ("See www.example.org/help.", "Go to www.example.org/help for more."),
        ("It is on Mill Road.", "Find us at 4 Mill Road."),
        ("You can park on the street. Is that one all right?", "Parking is outside."),
    ],
)
def test_facts_may_be_spelt_differently(reply, evidence):
    assert not unsupported_facts(reply, [evidence])


@pytest.mark.parametrize(
    ("reply", "evidence"),
    [
        ("It is £12 a night.", "The fee is 10 GBP."),
        ("It is $10 a night.", "The fee is 10 GBP."),
        ("Check in from 3 am.", "Check-in opens at 3 pm."),
        ("That takes two days.", "Allow 2 weeks."),
        ("That takes one week.", "Allow 2 weeks."),
        ("Call 1-555-800-0199.", "Call 1-800-555-0199."),
        ("See www.example.org/aid.", "Go to www.example.org/help for more."),
        ("Write to desk@example.org.", "Write to help@example.org."),
        ("It is on Hill Road.", "Find us at 4 Mill Road."),
    ],
)
def test_invented_facts_are_caught(reply, evidence):
    assert unsupported_facts(reply, [evidence])


@pytest.mark.parametrize(
    ("reply", "answer", "expected"),
    [
        ("Yes, pets are welcome. Anything else?", "Pets are not allowed.", True),
        ("Yes, they do not allow pets.", "Pets are not allowed.", True),
        ("No, they don’t have a gym.", "There is a gym.", True),
        ("Sorry, pets aren't allowed.", "Pets are not allowed.", False),
        ("Yes, parking is free.", "Parking comes at no extra cost.", False),
        ("They have a gym. Do you want to book or not?", "There is a gym.", False),
        ("Toll charges are not included.", "Toll charges are included. Tips are not.", True),
        ("They have no laundry room.", "There is a laundry room, but no ironing room.", True),
        ("They have no ironing room.", "There is a laundry room, but no ironing room.", False),
    ],
)
def test_yes_and_no(reply, answer, expected):
    assert contradicts(reply, answer) is expected


@pytest.mark.parametrize(
    ("reply", "names"),
    [
        ("Yes, Heron Lodge takes Amex.", {"Amex"}),
        ("Yes, they take MasterCard. Shall I book for Friday?", set()),
        ("Sorry, Amex is not among them.", set()),
    ],
)
def test_a_name_that_the_faq_lacks_is_not_affirmed(reply, names):
    assert unsupported_names(reply, ["We take Master Card.", "hotel: Heron Lodge"]) == names
