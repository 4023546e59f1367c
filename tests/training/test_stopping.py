import logging
import signal

from targ_jax.main import EXIT_INTERRUPTED, main
from targ_jax.model import store
from targ_jax.training.checkpoints import _UNSCORED, _hold_complaints
from targ_jax.training.stopping import stop_requests


def test_a_signal_before_an_inner_block_reaches_it():
    with stop_requests():
        signal.raise_signal(signal.SIGTERM)
        with stop_requests() as stop:
            assert stop.is_agreed()
    with stop_requests() as stop:
        assert not stop.is_agreed()


def test_a_sigterm_lets_the_model_be_written(document_run, tmp_path, monkeypatch):
    save, run = store.save, document_run.but(workdir=tmp_path / "run")
    monkeypatch.setattr(store, "save", lambda *a: signal.raise_signal(signal.SIGTERM) or save(*a))
    assert main(run.arguments) == EXIT_INTERRUPTED
    assert (run.model / "targ.json").exists()


def test_a_save_that_succeeds_hides_only_the_warning_that_it_has_no_score(caplog):
    with _hold_complaints():
        logging.getLogger("absl").warning(_UNSCORED)
        logging.getLogger("absl").error("A fault", exc_info=OSError())
        assert not caplog.messages
    assert caplog.messages == ["A fault"]
