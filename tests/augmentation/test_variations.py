import random

from hypothesis import given, settings
from hypothesis import strategies as st

from targ_jax.augmentation.synthetic import Synthesiser
from targ_jax.augmentation.variations import Augmenter
from targ_jax.data import dstc9
from targ_jax.data.benchmarks import SAMPLE_DIR
from targ_jax.data.types import Dialogue, Example, Factoid, Label, Span, Turn

SAMPLE = dstc9.read_split(SAMPLE_DIR, "train", labelled=True)


def varied(knowledge, examples, seed):
    rng = random.Random(seed)
    return list(Augmenter(knowledge, examples, Synthesiser(knowledge, rng), rng).vary(examples))


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.integers())
def test_real_examples_keep_their_labels_and_new_ones_can_be_answered(seed):
    examples, knowledge = varied(SAMPLE.knowledge, SAMPLE.examples, seed), SAMPLE.knowledge
    real, shortened = [example for example in examples if example.id], 0
    for before, after in zip(SAMPLE.examples, real, strict=True):
        turns = after.dialogue.turns
        assert (after.label, turns) == (before.label, before.dialogue.turns[-len(turns) :])
        shortened += turns != before.dialogue.turns
    assert 0 < shortened < len(real) / 2

    new = [place for place, example in enumerate(examples) if not example.id]
    assert len(new) == sum(example.label.seeks_knowledge for example in real)
    for place in new:
        model, faq = (knowledge[examples[n].label.span.start] for n in (place - 1, place))
        said = " ".join(turn.text for turn in examples[place].dialogue.turns).casefold()
        assert faq.topic == model.topic
        assert (faq.name or faq.kind).casefold().removeprefix("the ") in said


def test_a_dialogue_about_a_document_is_left_alone():
    knowledge = (Factoid("Permits cost ten euros.", "Fees", "", document="d"),)
    dialogue = Dialogue((Turn("user", "Fees?"), Turn("system", "Of what?")) * 3, "d")
    examples = [Example("1", dialogue, Label(True, Span(0, 0)))] * 20
    assert varied(knowledge, examples, 0) == examples
