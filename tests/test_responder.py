import concurrent.futures
import dataclasses
import shutil

import jax
import numpy as np
import pytest

from targ_jax import Factoid, Targ, TargError
from targ_jax.data.benchmarks import SAMPLE_DIR, read_inputs
from targ_jax.encoding.tokens import Tokenizer
from targ_jax.model_folder import Manifest
from targ_jax.selection.phrases import Phrases

DIALOGUES = [example.dialogue for example in read_inputs(SAMPLE_DIR, "val").examples][:13]
FEE = (Factoid("Dogs cost 10 pounds.", "inn", "faq.csv, row 2", "Are dogs allowed?"),)


def with_threshold(bot, threshold):
    bot.detection_threshold = threshold
    return bot


@pytest.fixture(scope="module")
def bot(faq_run):
    return with_threshold(Targ.load(faq_run.model, dtype="float32"), 0)


def assert_alike(replies, expected):
    for reply, other in zip(replies, expected, strict=True):
        assert reply.text == other.text
        assert reply.evidence[0].span == other.evidence[0].span
        assert reply.evidence[0].probability == pytest.approx(other.evidence[0].probability, 1e-4)
        assert reply.confidence == pytest.approx(other.confidence, 1e-4)


def test_13_examples_at_batch_8_give_13_outputs_in_order(bot, monkeypatch):
    alone = [bot.respond(dialogue.turns) for dialogue in DIALOGUES]
    assert len({reply.confidence for reply in alone}) == 13
    monkeypatch.setattr(bot.backend, "batch_size", lambda *_: 8)
    bot.backend.turn_encoder._turns.clear()
    assert_alike(bot.respond_all(DIALOGUES), alone)


def test_the_search_reads_fewer_turns_only_where_the_head_is_sure_to_select(faq_run, tmp_path):
    folder = shutil.copytree(faq_run.model, tmp_path / "model")
    dataclasses.replace(Manifest.read(folder), search_turns=2).write(folder)
    bot = Targ.load(folder, generate=False, dtype="float32")
    encoded, turns = bot.parts.embedder.encoder._turns, ["a", "is", "the", "dog", "parking"]
    assert len(bot.predict([turns])[0].attention.turns) == faq_run.config.model.history_turns
    assert len(encoded) == 2
    bot.update(bot.knowledge + FEE)
    bot.predict([turns])
    assert len(encoded) == 5


def test_one_text_is_not_taken_for_many_dialogues(bot):
    with pytest.raises(TargError, match="takes a list of dialogues"):
        bot.respond_all("Pets?")


def test_after_a_fork_it_says_so(bot, monkeypatch):
    monkeypatch.setattr("os.getpid", lambda: -1)
    with pytest.raises(TargError, match="forked"):
        bot.respond("Pets?")


def test_threads_get_their_own_replies(bot):
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(bot.respond, [dialogue.turns for dialogue in DIALOGUES]))
    assert_alike(replies, [bot.respond(dialogue.turns) for dialogue in DIALOGUES])


def test_a_reply_explains_itself(bot):
    reply = bot.respond(["I need a room.", "Try Heron Lodge.", "Are pets allowed?"])
    probabilities = [evidence.probability for evidence in reply.evidence]
    assert probabilities == sorted(probabilities, reverse=True)
    assert 0 < sum(probabilities) <= 1.0001
    best = bot.knowledge[reply.evidence[0].span.start]
    assert (reply.evidence[0].text, reply.evidence[0].source) == (best.text, best.source)
    assert reply.attention.turns[-1].text == "Are pets allowed?"
    assert reply.attention.topics[0] == best.topic
    assert list(reply.attention.weights) == ["dot", "bilinear", "outer"]
    np.testing.assert_allclose(np.sum(reply.attention.weights["dot"], axis=0), 1, atol=1e-5)


def test_below_the_threshold_it_says_so(faq_run):
    reply = with_threshold(Targ.load(faq_run.model, FEE), 1.1).respond("Is there a gym?")
    assert (reply.text, reply.grounded) == (Phrases().decline, False)


@pytest.mark.parametrize(
    ("beams", "expected"),
    [
        (["It is 12 pounds.", "It is £10."], "It is £10."),
        (["No dogs, sorry.", "It is 12 pounds."], "Dogs cost 10 pounds."),
        (["It goes on and on and on and on and on and on"], "Dogs cost 10 pounds."),
    ],
)
def test_an_unfaithful_beam_is_passed_over(faq_run, monkeypatch, beams, expected):
    bot, writer = (
        with_threshold(Targ.load(faq_run.model, FEE), 0),
        Tokenizer(faq_run.model / "generator"),
    )
    tokens = [(*writer.reply(beam), *[1] * 30)[:30] for beam in beams]
    monkeypatch.setattr(bot.backend, "generate", lambda *_: np.array([tokens]))
    assert bot.respond("Can my dog come?").text == expected


def test_steps_are_quoted_whole(faq_run, tmp_path, monkeypatch):
    (tmp_path / "a.md").write_text("# Paying\nTo pay:\n\n1. Sign in.\n2. Press Pay.")
    bot = with_threshold(Targ.load(faq_run.model, tmp_path), 0)
    monkeypatch.setattr(bot.backend, "generate", pytest.fail)
    assert bot.respond("How do I pay?").text == "To pay:\n1. Sign in.\n2. Press Pay."


def test_a_reply_may_use_the_words_of_training_replies_and_of_its_source(bot, faq_run, tmp_path):
    writer = bot.parts.generator
    known, new = map(set, writer.tokenizer.encode(["Anything else?", "Żż"]))
    assert known <= set(writer.search.vocabulary)
    assert not new <= set(writer.search.vocabulary)
    assert new <= {*writer.search.vocabulary, *writer.words(writer.tokenizer.reply("The Żuraw"))}

    folder = shutil.copytree(faq_run.model, tmp_path / "model")
    (folder / "vocabulary.json").unlink()
    assert Manifest.read(folder).search.allows(261).all()


def test_nothing_is_compiled_after_the_warm_up(document_run):
    long = [Factoid(f"Rule {n}. " * 4, "rules", str(n), document=str(n // 20)) for n in range(25)]
    bot = Targ.load(document_run.model, long)
    bot.warm_up()
    with jax.no_tracing():
        for words in (1, 8, 20, 300):
            turns = [f"{n} " + "why " * words + "not " * words for n in range(words % 7)]
            assert bot.respond(turns, document=str(words % 2)).grounded


def test_a_very_long_dialogue_keeps_its_newest_question(bot):
    reply = bot.respond(
        ["filler " * 5000] * 3000 + ["and " + "so on " * 5000 + "is there parking?"]
    )
    assert reply.attention.turns[-1].text.endswith("is there parking?")
    assert reply.evidence


def test_a_head_is_used_only_on_knowledge_that_it_knows(faq_run, bot):
    own = tuple(Factoid(f"{n} zebras.", "zoo", "zoo.csv", f"Zebra {n}?") for n in range(3))
    alone = Targ.load(knowledge=own, encoder=faq_run.model / "search_encoder", dtype="float32")
    trained = Targ.load(faq_run.model, own, dtype="float32", generate=False)
    assert trained.respond("Zebra 2?") == alone.respond("Zebra 2?")
    with_threshold(generating := Targ.load(faq_run.model, own), 0).warm_up()
    assert generating.respond("Zebra 2?").grounded

    mixed = Targ.load(faq_run.model, own + bot.knowledge, generate=False)
    assert mixed.respond("Zebra 2?").seeks_knowledge is None
    assert mixed.respond(bot.knowledge[0].question).seeks_knowledge is not None


def test_a_benchmark_is_answered_by_seeking_and_a_user_by_confidence(faq_run):
    bot = with_threshold(Targ.load(faq_run.model, generate=False), 1.1)
    assert not any(reply.grounded for reply in bot.respond_all(DIALOGUES))
    for threshold in (0, 1.1):
        bot.parts.manifest = dataclasses.replace(bot.parts.manifest, seeking_threshold=threshold)
        for reply in bot.predict(DIALOGUES):
            assert reply.grounded == (threshold == 0)
            first = reply.evidence[0]
            share = first.probability if bot.knowledge[first.span.start].is_of_entity else 1
            assert reply.confidence <= reply.seeks_knowledge * share + 1e-6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "give knowledge"),
        ({"model": "m", "encoder": "e"}, "its own encoder"),
        ({"knowledge": []}, "empty"),
    ],
)
def test_what_cannot_be_loaded_is_explained(arguments, message):
    with pytest.raises(TargError, match=message):
        Targ.load(**arguments)


@pytest.mark.parametrize(
    "file",
    [
        *("targ.json", "vocabulary.json", "head.safetensors", "search.json"),
        "search_encoder/model.safetensors",
        *("generator/model.safetensors", "generator/tokenizer.json"),
    ],
)
def test_a_damaged_model_folder_names_the_file(faq_run, tmp_path, file):
    folder = shutil.copytree(faq_run.model, tmp_path / "model")
    (folder / file).write_bytes((folder / file).read_bytes()[:50])
    with pytest.raises(TargError, match=file):
        Targ.load(folder)
