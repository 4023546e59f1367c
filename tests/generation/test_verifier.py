import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.truth.__main__ import claims
from targ_jax.data.types import Evidence, Span
from targ_jax.devices import Devices
from targ_jax.encoding.hub import resolve
from targ_jax.errors import TargError
from targ_jax.generation import english
from targ_jax.generation.entailment import Entailment
from targ_jax.generation.verifier import Claim, Verifier
from targ_jax.jax_encoder import open_encoder
from targ_jax.settings import DEFAULT_VERIFIER
from tests.tiny_models import write_tiny_verifier


def load(folder):
    return Verifier(Entailment(folder, open_encoder(folder, Devices(), "float32")))


def fault(verifier, reply, evidence, turn="Tell me."):
    return verifier.faults([Claim(reply, turn, Evidence(evidence, "", "", 1, Span(0, 0)))])[0]


@pytest.fixture(scope="module")
def credulous(tiny):
    return load(tiny / "verifier")


@pytest.mark.parametrize(
    ("reply", "evidence", "expected"),
    [
        ("Dogs cost £10.", "Dogs cost 10 pounds.", ""),
        ("Dogs cost £25.", "Dogs cost 10 pounds.", "states 25"),
        ("There is a fee for dogs.", "The fee for dogs is 10 pounds.", "leaves out 10"),
        ("Returns are free.", "Returns are free if unopened.", "leaves out a condition"),
        ("Dogs may stay.", "Dogs may stay, except in June.", "leaves out"),
        ("Press Pay.", "Sign in. Then press Pay.", "leaves out 'Sign in.'"),
        ("Book a check.", "Ask your old vet for records and book a check.", "leaves out 'Ask"),
        ("Cats pay £5 and dogs pay £9.", "Cats pay £9 and dogs pay £5.", "exchanges"),
        ("We take Visa and Amex.", "We take Visa.", "names amex"),
        ("We take MasterCard, but not Amex.", "We take Master Card.", ""),
        ("...", "Dogs cost 10 pounds.", "is empty"),
    ],
)
def test_what_entailment_is_blind_to_is_checked_exactly(credulous, reply, evidence, expected):
    found = fault(credulous, reply, evidence, "How much is it, £25?")
    assert found.startswith(expected)
    assert bool(found) == bool(expected)


def test_a_statement_must_be_shown_to_follow_but_a_quotation_need_not(tmp_path):
    doubter = load(write_tiny_verifier(tmp_path, bias=-9))
    assert "not shown to be true" in fault(doubter, "Dogs are very welcome.", "Dogs are welcome.")
    assert not fault(doubter, "Dogs are welcome. Anything else?", "Dogs are welcome.")
    assert fault(doubter, "Yes, dogs are welcome.", "Dogs are welcome.", "Are cats welcome?")


def test_entailment_is_that_of_transformers(tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    entailment = load(write_tiny_verifier(tmp_path, bias=0)).entailment
    tokenizer = entailment.tokenizer
    (premise, hypothesis), end = tokenizer.encode(["dogs stay", "pets"]), tokenizer.separator
    ids = torch.tensor([[tokenizer.first, *premise, end, end, *hypothesis, end]])
    model = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path)
    expected = model(ids).logits.softmax(-1)[0, [1, 0]].detach()
    np.testing.assert_allclose(entailment.judge([("dogs stay", "pets")])[0], expected, atol=1e-5)


def test_another_kind_of_model_is_refused(tiny):
    with pytest.raises(TargError, match="classifies entailment"):
        load(tiny / "bert")


@settings(derandomize=True, deadline=None)
@given(st.text("Yes no,.?!\n 1aD"))
def test_sentences_lose_no_word(text):
    assert " ".join(english.sentences(text)).split() == text.split()


@pytest.mark.slow
def test_the_default_verifier_stops_false_replies_and_passes_true_ones():
    verifier = load(resolve(DEFAULT_VERIFIER, is_encoder=False))
    assert fault(verifier, "Yes, pets are banned.", "Pets are banned.", "Can I bring pets?")
    assert fault(
        verifier, "Yes, it only accepts cash.", "It only accepts cash.", "Do you take cards?"
    )
    assert not fault(
        verifier, "No, pets aren't allowed.", "Pets are not allowed.", "Are pets allowed?"
    )
    false = [claim for kind, claim in claims("tuning") if kind != "true"]
    assert np.mean([not found for found in verifier.faults(false)]) <= 0.03
