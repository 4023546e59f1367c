import numpy as np
import pytest

from targ_jax.errors import TargError
from targ_jax.model.weights import write_tensors
from targ_jax.selection.intent import Intent


def about(subject, seed, count=100):
    vectors = np.eye(16, dtype="f4")[subject] + np.random.default_rng(seed).normal(
        0, 0.1, (count, 16)
    )
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype("f4")


@pytest.fixture(scope="module")
def intent():
    return Intent.fit(about(0, 0), np.vstack([about(1, 1), about(2, 2)]), share=1.0, seed=0)


def test_the_questions_of_a_new_domain_teach_it_that_domains_turns(intent):
    def logits(questions):
        weights = intent.solve(questions)
        return [intent.correct(0, about(subject, 9, 1)[0], weights) for subject in range(4)]

    before, after = logits(about(0, 3, count=0)), logits(about(3, 3))
    assert [logit > 4 for logit in before] == [True, False, False, False]
    assert min(after[0], after[3]) > 4 and max(after[1], after[2]) < -4


def test_it_is_stored_whole_and_damage_is_named(intent, tmp_path):
    intent.write(path := tmp_path / "intent.safetensors")
    np.testing.assert_equal(vars(Intent.read(path)), vars(intent))
    write_tensors({"centre": intent.centre}, path)
    with pytest.raises(TargError, match=r"intent\.safetensors: damaged"):
        Intent.read(path)
