import pytest

from targ_jax.selection.normalise import normalise


@pytest.mark.parametrize(
    ("typed", "heard"),
    [
        ("Is Pier 39 open?", "uh is pier thirty nine umm open"),
        ("Does the Café have Wi-Fi?", "does the the cafe have wi fi"),
        ("B&B for 2, please!", "b and b for two please"),
    ],
)
def test_typing_and_speech_agree(typed, heard):
    assert normalise(typed) == normalise(heard)


def test_other_scripts_keep_their_words():
    assert normalise("नमस्ते, Мир! 😀") == "नमस्ते мир"
