import fnmatch

import huggingface_hub.constants
import pytest

from targ_jax.encoding.hub import WEIGHTS, resolve
from targ_jax.errors import TargError
from tests.tiny_models import write_tiny_bert


def test_a_hub_name_is_answered_from_the_cache_or_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(TargError, match=r"someone/tiny: not a folder.*local copy"):
        resolve("someone/tiny")
    repository, commit = tmp_path / "models--someone--tiny", "0" * 40
    snapshot = write_tiny_bert(repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    assert resolve("someone/tiny") == snapshot


def test_another_kind_is_refused_before_its_weights_download(tmp_path, monkeypatch):
    def download(name, revision, allow_patterns, local_files_only):
        fetched.extend([] if local_files_only else allow_patterns)
        return tmp_path

    fetched = []
    (tmp_path / "config.json").write_text('{"model_type": "mpnet"}')
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    with pytest.raises(TargError, match="model_type is 'mpnet'"):
        resolve("someone/other")
    assert "config.json" in fetched
    assert not any(fnmatch.fnmatch(WEIGHTS, pattern) for pattern in fetched)


def test_a_revision_is_fetched_and_a_failed_download_is_tried_again(tmp_path, monkeypatch):
    def download(name, revision, local_files_only, **_):
        asked.extend([] if local_files_only else [(name, revision)])
        if len(asked) < 3:
            raise ConnectionError
        return write_tiny_bert(tmp_path)

    asked = []
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert resolve("someone/tiny@refs/pr/1") == tmp_path
    assert asked == [("someone/tiny", "refs/pr/1")] * 4
