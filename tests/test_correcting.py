"""Putting an answer right: updates, wordings, filters and fixed phrases."""

import concurrent.futures

import pytest

from targ_jax import Factoid, Targ, TargError
from tests.helpdesk import FAQ, write_faq


@pytest.fixture
def bot(tiny_defaults, tmp_path):
    return Targ.load(knowledge=write_faq(tmp_path), dtype="float32")


def test_an_update_encodes_only_what_changed_and_equals_a_fresh_load(bot, tmp_path, monkeypatch):
    encoder, encoded = bot.parts.embedder.encoder, []
    run = encoder.run
    monkeypatch.setattr(encoder, "run", lambda texts, **k: encoded.extend(texts) or run(texts, **k))
    faq = write_faq(tmp_path, FAQ.replace("is free", "is dear").rsplit("tags", 1)[0])
    bot.update()
    assert len(encoded) == 1
    assert [factoid.id for factoid in bot.knowledge] == ["pets", "cars"]
    fresh = Targ.load(knowledge=list(reversed(bot.knowledge)), dtype="float32")
    assert bot.paths == [faq]
    for ours, theirs in zip(bot.search("My van?"), fresh.search("My van?"), strict=True):
        assert ours.text == theirs.text
        assert ours.probability == pytest.approx(theirs.probability, abs=1e-5)


def test_bad_knowledge_leaves_the_old(bot, tmp_path):
    for bad in (tmp_path / "absent", [], write_faq(tmp_path, "question,answer\n")):
        with pytest.raises(TargError):
            bot.update(bad)
    assert bot.respond("Is there parking?").text == "Parking is free."


def test_other_threads_get_whole_replies_while_knowledge_is_assigned(bot):
    def version(n):
        return [Factoid(f"Answer {n}.", "faq", "row", f"Question {k}?") for k in range(n, -1, -1)]

    bot.knowledge = version(0)
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        replies = pool.map(bot.respond, ["Question 0?"] * 60)
        for number in range(1, 6):
            bot.knowledge = version(number)
    assert all(reply.text == f"Answer {reply.evidence[0].span.start}." for reply in replies)
    assert bot.respond("Question 0?").text == "Answer 5."


def test_an_exact_wording_wins_whatever_came_before(bot):
    reply = bot.respond(["Is there parking?", "Parking is free.", "can my DOG come"])
    cited = reply.evidence[0]
    assert (reply.kind, cited.id, cited.url) == ("answer", "pets", "https://example.org/pets")
    assert cited.metadata == {"plan": "Pro"}


def test_where_filters_before_ranking(bot):
    assert [e.id for e in bot.search("Is there parking?", where={"Plan": "pro"})] == ["pets"]
    assert len(bot.search("Pets?", k=2, where={"plan": ["Pro", "Basic"]})) == 2
    reply = bot.respond("Is there parking?", where={"plan": "Gold"})
    assert (reply.kind, reply.evidence) == ("decline", ())
    with pytest.raises(TargError, match="no field 'tier'"):
        bot.search("Pets?", where={"tier": "Pro"})


def test_columns_and_an_encoding_can_be_named(tiny_defaults, tmp_path):
    (path := tmp_path / "faq.csv").write_bytes("Frage;Antwort\nWo?;In Köln.\n".encode("cp1252"))
    columns = {"question": "Frage", "answer": "Antwort"}
    bot = Targ.load(knowledge=path, columns=columns, encoding="cp1252")
    assert bot.respond("Wo?").text == "In Köln."


def test_small_talk_and_declines_have_phrases_that_can_be_set(tiny_defaults, tmp_path):
    phrases = {"thanks": "Any time.", "decline": "Ask the desk."}
    bot = Targ.load(knowledge=write_faq(tmp_path), phrases=phrases, threshold=1)
    thanked, declined = bot.respond_all(["Thank you!", "Where are you?"])
    assert (thanked.kind, thanked.text, thanked.grounded) == ("small_talk", "Any time.", False)
    assert (declined.kind, declined.text) == ("decline", "Ask the desk.")
    with pytest.raises(TargError, match="unknown field `thank`"):
        Targ.load(knowledge=bot.knowledge, phrases={"thank": ""})


def test_close_candidates_are_offered_and_chosen_by_number(tiny_defaults, tmp_path):
    rows = "topic,question,answer\nInn A,Are pets allowed?,Yes.\nInn B,Are pets allowed?,No.\n"
    bot = Targ.load(knowledge=write_faq(tmp_path, rows), threshold=0.9)
    offer = bot.respond("Are pets allowed?")
    assert offer.kind == "clarify"
    chosen = bot.respond(["Are pets allowed?", offer.text, "2"])
    assert f"2. {chosen.evidence[0].topic} > Are pets allowed?" in offer.text
    assert chosen.kind == "answer"


@pytest.mark.slow
def test_the_default_encoder_tells_courtesies_from_questions(tmp_path):
    bot = Targ.load(knowledge=write_faq(tmp_path))
    turns = ["Thanks, that helped!", "hello there", "Thanks. And may I park?", "Who won the cup?"]
    kinds = [reply.kind for reply in bot.respond_all(turns)]
    assert kinds[:2] == ["small_talk", "small_talk"]
    assert "small_talk" not in kinds[2:]
