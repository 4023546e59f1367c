import pytest

from targ_jax import Targ
from tests.helpdesk import write_faq


@pytest.fixture
def bot(tiny_defaults, tmp_path):
    return Targ.load(knowledge=write_faq(tmp_path))
