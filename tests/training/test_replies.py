from targ_jax.data.types import Dialogue, Example, Factoid, Label, Span, Turn
from targ_jax.generation.entailment import Inference
from targ_jax.generation.verifier import Verifier
from targ_jax.training.replies import checked, with_one_closing

KNOWLEDGE = (Factoid("Dogs stay for 10 pounds.", "Pets", "faq", "Can dogs stay?"),)


class Credulous:
    def judge(self, pairs):
        return [Inference(follows=1.0, contradicts=0.0)] * len(pairs)


def examples(*replies, span=Span(0, 0), passage=""):  # noqa: B008
    asked = Dialogue((Turn("user", "Can my dog come?"),))
    return [Example("", asked, Label(True, span, reply, passage=passage)) for reply in replies]


def replies(found):
    return [example.label.reply for example in found]


def test_a_reply_that_the_check_refuses_is_learnt_as_it_would_be_said():
    given = examples("Yes, dogs stay for 10 pounds.", "No, dogs stay for 10 pounds.")
    given += examples("Dogs stay for 5 pounds. Anything else?", "Dogs stay for 5 pounds.", "")
    given += examples("It costs 7 pounds.", span=None, passage="It costs\n3 pounds.")
    assert replies(checked(Verifier(Credulous()), KNOWLEDGE, given)) == [
        *("Yes, dogs stay for 10 pounds.", "Dogs stay for 10 pounds."),
        *("Dogs stay for 10 pounds. Anything else?", "Dogs stay for 10 pounds.", ""),
        "It costs 3 pounds.",
    ]


def test_closing_questions_become_the_one_most_like_the_others():
    given = examples(
        *("A. Shall I book it?", "B. Shall I book it? ", "C. Is there anything else I can do?"),
        *("D. Anything else I can do?", "E. Is there anything else?", "Do you have a dog?", "F."),
    )
    closed = [f"{letter}. Is there anything else I can do?" for letter in "ABCDE"]
    assert replies(with_one_closing(given)) == [*closed, "Do you have a dog?", "F."]
    assert with_one_closing(given[-2:]) == given[-2:]
