from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from targ_jax import Factoid, Targ, TargError
from targ_jax.data.messages import as_dialogue
from targ_jax.encoding.encoder import Encoded
from targ_jax.retrieval.retriever import Weights

TRIPS = """topic,question,answer
Steam train,When does the steam train go?,At 11 on Sundays.
Steam train,How much is the steam train?,It is 14 pounds.
River boat,When does the river boat go?,At 2 every day.
River boat,How much is the river boat?,It is 8 pounds.
Office,What is your phone number?,01632 960001.
Office,Where can I park?,Behind the station.
"""
PAGE = "# Museum\n## Tickets\nEntry is free.\n## Shop\nIt sells maps.\n"
GERMAN = """question,answer
Wann haben Sie geöffnet?,Montags bis freitags von 9 bis 18 Uhr.
Wie hoch sind die Versandkosten?,Der Versand kostet 4 Euro.
Wie kann ich einen Artikel zurückgeben?,Legen Sie den Rücksendeschein ins Paket.
Welche Zahlungsarten gibt es?,"Rechnung, Lastschrift oder Kreditkarte."
Wie ändere ich mein Passwort?,Unter Mein Konto.
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("knowledge")
    (folder / "trips.csv").write_text(TRIPS)
    (folder / "museum.md").write_text(PAGE)
    return folder


@pytest.fixture(scope="module")
def bot(tiny, folder):
    """On an encoder with random weights, so that words decide."""
    return Targ.load(knowledge=folder, encoder=tiny / "bert", dtype="float32")


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 99), st.integers(1, 7))
def test_a_turn_measures_the_same_whatever_is_measured_with_it(bot, seed, count):
    index, rng = bot.selector.retriever.index, np.random.default_rng(seed)
    turns = {f"train {n}": rng.standard_normal(index._vectors.shape[1], "f4") for n in range(count)}
    with mock.patch("targ_jax.retrieval.index._ROWS_AT_ONCE", 5):
        index._measured.clear()
        together = index.measure(turns, "")
        for turn, vector in turns.items():
            index._measured.clear()
            np.testing.assert_array_equal(index.measure({turn: vector}, "")[turn], together[turn])
            plain = bot.parts.embedder.likeness((index._vectors @ vector)[index._rows])
            np.testing.assert_allclose(together[turn][:2], plain, rtol=1e-4, atol=1e-3)


def history_share(reply):
    return 1 - reply.attention.weights["topic"][-1][0]


@pytest.mark.parametrize(("trip", "price"), [("steam train", "14"), ("river boat", "8")])
def test_attention_follows_a_topic_and_lets_it_go(bot, trip, price):
    history = [f"When does the {trip} go?", bot.respond(f"When does the {trip} go?").text]
    follows, leaves = (bot.respond([*history, t]) for t in ("How much is it?", "Where can I park?"))
    assert price in follows.evidence[0].text
    assert leaves.evidence[0].text == "Behind the station."
    assert history_share(follows) > 0.8 > 0.2 > history_share(leaves)


def test_a_document_restricts_the_evidence(bot):
    reply = bot.respond("Where can I park?", document="museum.md")
    assert reply.grounded
    assert {evidence.topic for evidence in reply.evidence} == {"Museum > Tickets", "Museum > Shop"}
    with pytest.raises(TargError, match="no document 'zoo'"):
        bot.respond("Where can I park?", document="zoo")


def test_an_faq_is_found_among_many_pages(tiny):
    pages = [Factoid(f"Phone rule {n}.", "Rules", str(n), document=str(n)) for n in range(300)]
    faq = Factoid("01632 960001.", "faq", "faq.csv, row 2", "What is your phone number?")
    bot = Targ.load(knowledge=[*pages, faq], encoder=tiny / "bert")
    assert bot.respond(faq.question).text == faq.text


def test_a_heading_is_never_the_evidence(tiny):
    page = [Factoid(t, "Fees", t, document="d", heading=t == "Fees") for t in ("Fees", "Ten.")]
    reply = Targ.load(knowledge=page, encoder=tiny / "bert").respond("Fees")
    assert [evidence.text for evidence in reply.evidence] == ["Ten."]


def test_tokens_match_by_the_share_of_signs_that_agree(bot):
    index = bot.selector.retriever.index
    own = index._signs[index._starts[1] : index._starts[2]]
    scores = index.match_tokens(Encoded(np.zeros(32), own), np.arange(4))
    assert scores[1] == pytest.approx(1)
    assert np.delete(scores, 1).max() < 0.99


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.sampled_from(["boat?", "😀", "How much", "a" * 300, "E-1 5%"]), min_size=1))
def test_probabilities_and_attention_sum_to_one_whatever_is_said(bot, turns):
    dialogue, retriever = as_dialogue(turns), bot.selector.retriever
    alone, (_, among) = (
        next(retriever.search([dialogue])),
        retriever.search([as_dialogue("Hi"), dialogue]),
    )
    np.testing.assert_allclose(alone.scores, among.scores)
    np.testing.assert_allclose(np.exp(alone.scores).sum(), 1, 1e-5)
    np.testing.assert_allclose(alone.attention.sum(axis=0), 1, 1e-5)
    assert 0 <= alone.confidence <= alone.answerable <= 1


def test_weights_are_written_as_they_are_read(tmp_path):
    Weights.read().write(tmp_path / "weights.json")
    np.testing.assert_equal(vars(Weights.read(tmp_path / "weights.json")), vars(Weights.read()))


@pytest.mark.slow
def test_the_default_encoder_holds_a_conversation(folder):
    bot, turns = Targ.load(knowledge=folder), []
    for question, answer in [
        ("What time does the boat leave?", "At 2 every day."),
        ("and how much is it?", "It is 8 pounds."),
        ("What is your phone number?", "01632 960001."),
        ("Do I have to pay to get into the museum?", "Entry is free."),
    ]:
        turns += [question, bot.respond([*turns, question]).text]
        assert turns[-1] == answer
    assert not bot.respond([*turns, "Who painted the Mona Lisa?"]).grounded


@pytest.mark.slow
@pytest.mark.parametrize(
    "encoder",
    [
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "ibm-granite/granite-embedding-107m-multilingual",
    ],
)
def test_a_multilingual_encoder_answers_from_a_german_faq(tmp_path, encoder):
    (tmp_path / "faq.csv").write_text(GERMAN)
    bot = Targ.load(knowledge=tmp_path, encoder=encoder)
    questions = [
        *("Wie sind Ihre Öffnungszeiten?", "Was kostet die Lieferung?"),
        *("Ich möchte etwas zurückschicken", "Kann ich mit Karte bezahlen?", "Kennwort ändern"),
    ]
    assert [reply.text for reply in bot.respond_all(questions)] == [f.text for f in bot.knowledge]
    assert not bot.respond("Wer hat die Mona Lisa gemalt?").grounded
