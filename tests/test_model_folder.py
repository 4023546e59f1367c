"""Whatever fails while a model folder is written, a whole model remains."""

import itertools
from pathlib import Path

import pytest
from etils import epath

from targ_jax import model_folder
from targ_jax.model_folder import HEAD, KNOWLEDGE, MANIFEST


def write(folder, text):
    with model_folder.writing(folder) as draft:
        for name in (HEAD, KNOWLEDGE, MANIFEST):
            (draft / name).write_text(text)


def read(folder):
    with model_folder.reading(folder) as copy:
        return {(copy / name).read_text() for name in (HEAD, KNOWLEDGE, MANIFEST)}


def fail_at(monkeypatch, owner, method, wanted):
    calls, real = itertools.count(), getattr(owner, method)

    def failing(*arguments, **options):
        if next(calls) == wanted:
            raise OSError("broken")
        return real(*arguments, **options)

    monkeypatch.setattr(owner, method, failing)


@pytest.mark.parametrize("rename", [0, 1])
def test_a_failed_rename_leaves_the_old_model(tmp_path, monkeypatch, rename):
    write(tmp_path / "model", "old")
    fail_at(monkeypatch, Path, "rename", rename)
    with pytest.raises(OSError, match="broken"):
        write(tmp_path / "model", "new")
    assert read(tmp_path / "model") == {"old"}


@pytest.mark.parametrize("copy", range(6))
def test_a_broken_upload_leaves_one_whole_model(tmp_path, monkeypatch, copy):
    monkeypatch.setattr(model_folder, "is_remote", lambda _: True)
    write(tmp_path, "old")
    fail_at(monkeypatch, type(epath.Path(tmp_path)), "copy", copy)
    with pytest.raises(OSError, match="broken"):
        write(tmp_path, "new")
    assert read(tmp_path) == {"old" if copy < 3 else "new"}
    write(tmp_path, "newer")
    assert read(tmp_path) == {"newer"}


def test_permissions_are_kept(tmp_path):
    write(folder := tmp_path / "model", "old")
    folder.chmod(0o700)
    (folder / KNOWLEDGE).chmod(0o600)
    write(folder, "new")
    assert [path.stat().st_mode & 0o777 for path in (folder, folder / KNOWLEDGE)] == [0o700, 0o600]


def test_a_buckets_placeholders_for_folders_are_passed_over(tmp_path, monkeypatch):
    (tmp_path / "model/part").mkdir(parents=True)
    (tmp_path / "model/part/file").write_text("kept")
    kind = type(epath.Path(tmp_path))
    listed = kind.iterdir
    monkeypatch.setattr(kind, "iterdir", lambda own: [own / "", own / own.name, *listed(own)])
    monkeypatch.setattr(model_folder, "is_remote", lambda _: True)
    with model_folder.reading(tmp_path / "model") as copy:
        assert [path.name for path in sorted(copy.rglob("*"))] == ["part", "file"]
