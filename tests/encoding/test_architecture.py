import pytest

from targ_jax.encoding import architecture
from targ_jax.errors import TargError


@pytest.mark.parametrize("name", ["BertConfig", "BartConfig"])
def test_defaults_are_those_of_transformers(name):
    import transformers

    ours, theirs = vars(getattr(architecture, name)()), getattr(transformers, name)()
    assert not ours.pop("normalize_before", False)  # which transformers has dropped
    assert ours == {field: getattr(theirs, field) for field in ours}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "cannot be read as JSON"),
        ("[]", "expected a JSON object"),
        ('{"model_type": "t5"}', "model_type is 't5'"),
        ('{"model_type": "bert", "hidden_act": "relu"}', "hidden_act is 'relu'"),
        ('{"model_type": "bart", "tie_word_embeddings": false}', "tie_word_embeddings is False"),
        ('{"model_type": "bart", "d_model": "wide"}', "d_model is 'wide'; expected int"),
    ],
)
def test_a_config_that_cannot_be_honoured_is_refused(tmp_path, text, message):
    (tmp_path / "config.json").write_text(text)
    with pytest.raises(TargError, match=f"config.json: {message}"):
        architecture.read_config(tmp_path)
