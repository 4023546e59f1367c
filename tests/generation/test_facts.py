import pytest

from targ_jax.generation.facts import missing_facts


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
    assert not missing_facts(reply, evidence)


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
    assert missing_facts(reply, evidence)
