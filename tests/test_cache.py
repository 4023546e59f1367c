import numpy as np
import pytest

from targ_jax.cache import cache_dir, cached_arrays, cached_rows


@pytest.mark.parametrize("damage", [lambda b: b[:-1] + b"!", lambda b: b[:90], lambda b: b""])
def test_a_damaged_entry_is_made_again_and_a_whole_one_is_not(monkeypatch, tmp_path, damage):
    monkeypatch.setenv("TARG_CACHE", str(tmp_path))
    arrays = [np.arange(9.0), np.empty((3, 0))]
    cached_arrays("a", 2, lambda: arrays)
    (file := tmp_path / "encodings/a.0.npy").write_bytes(damage(file.read_bytes()))
    np.testing.assert_equal(cached_arrays("a", 2, lambda: arrays), arrays)
    np.testing.assert_equal(cached_arrays("a", 2, pytest.fail), arrays)


def test_rows_are_made_again_only_for_other_texts_or_another_key():
    texts = ["x" * (n % 3) for n in range(2000)]
    rows = [[7] * len(text) for text in texts]
    for make in (lambda _: rows, pytest.fail):
        assert [row.tolist() for row in cached_rows("a", texts, make)] == rows
    for key, given in (("b", texts), ("a", texts[::-1])):
        assert cached_rows(key, given, lambda _: [[1]] * 2000)[0].tolist() == [1]


def test_a_cache_that_cannot_be_written_stops_nothing(monkeypatch):
    monkeypatch.setenv("TARG_CACHE", __file__)
    np.testing.assert_equal(cached_arrays("a", 1, lambda: [np.ones(2)]), [np.ones(2)])


def test_the_most_specific_setting_wins(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("TARG_CACHE", "")
    monkeypatch.setenv("XDG_CACHE_HOME", "")
    assert cache_dir() == tmp_path / ".cache/targ_jax"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    assert cache_dir() == tmp_path / "xdg/targ_jax"
    monkeypatch.setenv("TARG_CACHE", "~/own")
    assert cache_dir() == tmp_path / "own"
