"""Tiny models, and runs trained once and shared by the tests that only read them."""

import os
import tempfile
from pathlib import Path

import pytest

# Set before JAX is imported, and inherited by the processes that tests start. Nearly all of the
# time on tiny models goes to compiling, so programs are compiled plainly and kept.
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
os.environ["JAX_PLATFORMS"] = os.environ.get("JAX_PLATFORMS", "cpu")
os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"
os.environ["JAX_COMPILATION_CACHE_DIR"] = str(Path(__file__).parent.parent / ".pytest_cache/jax")
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
_CACHE = tempfile.TemporaryDirectory()
os.environ["TARG_CACHE"] = _CACHE.name

from tests.data.tiny_doc2dial import write_tiny_doc2dial  # noqa: E402
from tests.runs import TinyRun  # noqa: E402
from tests.tiny_models import write_tiny_bart, write_tiny_bert, write_tiny_verifier  # noqa: E402


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A folder with `bert`, `bart`, `verifier` and `doc2dial` in it."""
    folder = tmp_path_factory.mktemp("tiny")
    write_tiny_bert(folder / "bert", layers=1)
    write_tiny_bart(folder / "bart", layers=1)
    write_tiny_verifier(folder / "verifier")
    write_tiny_doc2dial(folder / "doc2dial")
    return folder


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("targ_jax.retrying.PAUSES_SECONDS", (0, 0))


@pytest.fixture
def tiny_defaults(tiny, monkeypatch):
    """Stands in for the models that would be downloaded."""
    monkeypatch.setattr("targ_jax.parts.DEFAULT_ENCODER", tiny / "bert")
    monkeypatch.setattr("targ_jax.parts.DEFAULT_VERIFIER", tiny / "verifier")
    monkeypatch.setattr("targ_jax.config.DEFAULT_VERIFIER", str(tiny / "verifier"))


@pytest.fixture(scope="session")
def faq_run(tiny):
    fields = {"train.intent_weight": 0.5, "train.one_closing": True}
    return TinyRun.faq(tiny, tiny / "faq_run").but(fields).train()


@pytest.fixture(scope="session")
def document_run(tiny):
    return TinyRun.documents(tiny, tiny / "document_run").train()
