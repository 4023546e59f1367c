import concurrent.futures
import shutil

import jax
import numpy as np
import pytest

from targ_jax import Factoid, Targ, TargError
from targ_jax.data.benchmarks import SAMPLE_DIR, read_inputs
from targ_jax.features.tokens import Tokenizer
from targ_jax.inference.chooser import NO_ANSWER
from targ_jax.model_folder import Manifest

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
    bot.chooser._turns.clear()
    assert_alike(bot.respond_all(DIALOGUES), alone)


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
    reply = with_threshold(Targ.load(faq_run.model, FEE), 1.1).respond("Thanks!")
    assert (reply.text, reply.grounded) == (NO_ANSWER, False)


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


def test_a_reply_may_use_the_words_of_training_replies_and_of_its_source(bot, faq_run, tmp_path):
    writer = bot.writer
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


def test_cached_encodings_belong_to_their_weights_and_knowledge(faq_run, tmp_path, monkeypatch):
    monkeypatch.setenv("TARG_CACHE", str(tmp_path))
    many = tuple(Factoid(f"Room {n} is quiet.", "inn", str(n)) for n in range(300))
    first = Targ.load(faq_run.model, many).chooser._encodings
    np.testing.assert_array_equal(Targ.load(faq_run.model, many).chooser._encodings, first)
    assert len(list(tmp_path.glob("encodings/*"))) == 1
    Targ.load(faq_run.model, many[1:])
    other = shutil.copytree(faq_run.model, tmp_path / "other")
    shutil.copy(other / "turn_encoder/model.safetensors", other / "knowledge_encoder")
    assert not np.array_equal(Targ.load(other, many).chooser._encodings, first)
    assert len(list(tmp_path.glob("encodings/*"))) == 3


@pytest.mark.parametrize(
    "file",
    [
        *("targ.json", "vocabulary.json", "head.safetensors"),
        *("generator/model.safetensors", "generator/tokenizer.json"),
    ],
)
def test_a_damaged_model_folder_names_the_file(faq_run, tmp_path, file):
    folder = shutil.copytree(faq_run.model, tmp_path / "model")
    (folder / file).write_bytes((folder / file).read_bytes()[:50])
    with pytest.raises(TargError, match=file):
        Targ.load(folder)
