import random
import re

import pytest

from targ_jax.augmentation.paraphrases import Paraphrases
from targ_jax.augmentation.synthetic import Synthesiser
from targ_jax.data.benchmarks import SAMPLE_DIR, read_inputs
from targ_jax.data.dstc9 import read_split
from targ_jax.data.types import Factoid

FAQS = read_inputs(SAMPLE_DIR, "val").knowledge
PAGE = (
    Factoid("Fees", "Fees", "", document="d", heading=True),
    Factoid("Permits cost {forty} [crowns|euros].", "Fees", "", document="d"),
    Factoid("…", "Fees", "", document="d"),
)


def made_up(knowledge, seed):
    synthesiser = Synthesiser(knowledge, random.Random(seed))
    return [synthesiser.example() for _ in range(200)]


@pytest.mark.parametrize("knowledge", [FAQS, PAGE], ids=["faqs", "page"])
def test_examples_follow_from_the_seed_and_come_in_both_kinds(knowledge):
    examples = made_up(knowledge, "a")
    assert examples == made_up(knowledge, "a") != made_up(knowledge, "b")
    assert 80 < sum(example.label.seeks_knowledge for example in examples) < 160
    for example in examples:
        assert example.dialogue.turns[-1].speaker == "user"
        assert not example.label.reply
        assert not (example.label.span and knowledge[example.label.span.start].heading)


def test_nothing_built_in_says_that_an_address_or_price_needs_no_knowledge():
    sample = read_split(SAMPLE_DIR, "train", labelled=True).examples
    examples = [*sample, *(one for seed in "abcde" for one in made_up(FAQS, seed))]
    others = [e.dialogue.turns[-1].text for e in examples if not e.label.seeks_knowledge]
    assert len(others) > 300
    assert not re.findall(r"(?i)\b(address|phone|postcode|price|cost|how much)\b", " ".join(others))


def test_a_question_about_a_named_place_can_be_traced_to_it():
    for example in made_up(FAQS, "a"):
        if example.label.span:
            name = FAQS[example.label.span.start].name
            assert any(name in turn.text for turn in example.dialogue.turns)


def test_a_paraphrase_is_another_topics_faq_on_the_same_matter():
    def faq(name, question, answer):
        return Factoid(answer, f"hotel: {name}", "", question, name)

    knowledge = (
        faq("Heron", "Are pets allowed?", "Dogs stay at Heron for free."),
        faq("Heron", "Is there parking?", "Heron has a garage."),
        faq("Wren", "Where is the sauna?", "The sauna is upstairs."),
        faq("Wren", "May my dog stay?", "Pets are allowed."),
    )
    paraphrases = Paraphrases(knowledge, random.Random(0))
    assert [paraphrases.find(index) for index in range(4)] == [3, None, None, 0]
