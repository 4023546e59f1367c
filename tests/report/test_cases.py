from targ_jax.data.types import Factoid
from targ_jax.report.cases import sample_replies, worst_errors
from tests.report.results import result

KNOWLEDGE = [Factoid("Dogs are welcome.", "pets", "row 2"), Factoid("Cash only.", "taxi", "row 3")]


def headings(parts):
    return [part.text or part.findtext(".//h5") for part in parts]


def test_errors_are_ranked_by_confidence_within_their_kind():
    wrong = [(0, 1, 0.9, probability) for probability in (0.3, 0.9, 0.2, 0.6)]
    missed = [(0, 0, 0.4, 1), (0, 1, 0.1, 1)]
    false = [(None, 0, 0.6, 1), (None, 0, 0.8, 1)]
    right = [(0, 0, 1, 1), (None, 0, 0, 1)]

    assert headings(worst_errors(*result(KNOWLEDGE, wrong + missed + false + right))) == [
        *("Wrong passage: 4 of 10 turns", "Dialogue 1", "Dialogue 3", "Dialogue 0"),
        *("Declined, but should be answered: 2 of 10 turns", "Dialogue 5", "Dialogue 4"),
        *("Answered, but should be declined: 2 of 10 turns", "Dialogue 7", "Dialogue 6"),
    ]


def test_an_error_shows_dialogue_gold_and_prediction():
    _, case = worst_errors(*result(KNOWLEDGE, [(0, 1, 0.9, 0.75)]))
    dialogue, gold, prediction = ("|".join(column.itertext()) for column in case.find("div"))

    assert dialogue == "Dialogue 0|user| Can I bring my dog?"
    assert gold == "Gold|To be answered|pets|Dogs are welcome.|row 2"
    assert "confidence 90.0%, this passage 75.0%|taxi|Cash only.|row 3" in prediction
    assert case.find("details/svg") is not None


def test_samples_are_spread_over_the_grounded_replies():
    samples = sample_replies(*result(KNOWLEDGE, [(None, 0, 0, 1)] * 10 + [(0, 0, 1, 1)] * 9))
    assert headings(samples) == ["Dialogue 11", "Dialogue 14", "Dialogue 17"]
