import subprocess
import sys

import pytest

from targ_jax.errors import TargError
from targ_jax.generation.settings import Search, generation_config, published_settings


@pytest.mark.parametrize(
    ("name", "value"), [("beams", 0), ("max_tokens", 1), ("min_tokens", -1), ("min_tokens", 128)]
)
def test_an_impossible_search_is_refused(name, value):
    with pytest.raises(TargError, match=f"{name} is {value}"):
        Search(**{name: value})


@pytest.mark.parametrize("beams", [1, 4])
def test_transformers_saves_the_generation_config(tmp_path, beams):
    from transformers import BartConfig, GenerationConfig

    GenerationConfig(**generation_config(Search(beams), BartConfig())).save_pretrained(tmp_path)
    assert GenerationConfig.from_pretrained(tmp_path).num_beams == beams


def test_settings_do_not_import_jax():
    code = "import sys, targ_jax.generation.settings; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_generators_own_settings_are_found(tmp_path):
    (tmp_path / "config.json").write_text('{"d_model": 8, "num_beams": 2, "min_length": 56}')
    (tmp_path / "generation_config.json").write_text('{"num_beams": 4, "bos_token_id": 0}')
    assert published_settings(tmp_path) == {"num_beams": 4, "min_length": 56}
