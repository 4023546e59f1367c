import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from targ_jax.data import benchmarks, doc2dial, dstc9
from targ_jax.errors import TargError
from tests.data.json_files import edited


def test_tfds_gives_back_what_the_readers_read(dstc9_dir, doc2dial_dir, cache, capfd):
    with edited(dstc9_dir / "data/val/logs.json") as logs:
        logs[0][0]["text"], logs[1][0]["text"] = "Un café ☕\n?", ""
    for reader, folder, split in [
        (dstc9, dstc9_dir, "val"),
        (doc2dial, doc2dial_dir, "validation"),
    ]:
        expected = reader.read_split(folder, split, labelled=True)
        dataset = benchmarks.detect(folder)
        assert benchmarks.load_split(dataset, folder, split) == expected
        assert benchmarks.load_split(dataset, folder, split) == expected  # from the prepared copy
    assert len(list(cache.glob("tfds/*/*/*/*.array_record*"))) == 2
    assert capfd.readouterr() == ("", "")


def test_a_changed_source_is_prepared_again(dstc9_dir):
    benchmarks.load_split("dstc9", dstc9_dir, "val")
    with edited(dstc9_dir / "data/knowledge.json") as knowledge:
        knowledge["hotel"]["1"]["docs"]["0"]["body"] = "No pets."
    assert benchmarks.load_split("dstc9", dstc9_dir, "val").knowledge[0].text == "No pets."


def test_a_preparation_that_was_killed_is_done_again(dstc9_dir):
    script = """
import os, signal, sys
from targ_jax.data import benchmarks, builders
assert not {"jax", "tensorflow"} & set(sys.modules)
builders._record = lambda example: os.kill(os.getpid(), signal.SIGKILL)
benchmarks.load_split("dstc9", sys.argv[1], "val")
"""
    assert subprocess.run([sys.executable, "-c", script, dstc9_dir]).returncode == -signal.SIGKILL
    assert len(benchmarks.load_split("dstc9", dstc9_dir, "val").examples) == 24


def test_loads_at_the_same_time_share_one_copy(dstc9_dir, cache):
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(benchmarks.load_split, ["dstc9"] * 2, [dstc9_dir] * 2, ["val"] * 2)
    assert first == second
    assert len(list(cache.glob("tfds/*/*/*/*.array_record*"))) == 1


def test_bad_labels_are_reported_through_tfds(dstc9_dir):
    with edited(dstc9_dir / "data/val/labels.json") as labels:
        labels.pop()
    with pytest.raises(TargError, match=r"^\S+labels.json: has 23 labels[^\n]*$"):
        benchmarks.load_split("dstc9", dstc9_dir, "val")


def test_splits_and_their_references_are_found(dstc9_dir, doc2dial_dir):
    assert benchmarks.has_split("dstc9", dstc9_dir, "val")
    assert not benchmarks.has_split("dstc9", dstc9_dir, "test")
    assert benchmarks.has_split("dstc9", "", "test")
    assert not benchmarks.has_split("doc2dial", "", "test")
    assert benchmarks.references_path("dstc9", dstc9_dir, "val").match("data/val/labels.json")
    assert [e.label for e in benchmarks.read_inputs(doc2dial_dir, "train").examples] == [None] * 5


def test_mistakes_are_named(dstc9_dir):
    with pytest.raises(TargError, match="holds neither"):
        benchmarks.detect(dstc9_dir / "data")
    with pytest.raises(TargError, match="unknown dataset 'dstc'"):
        benchmarks.load_split("dstc", dstc9_dir, "val")
    with pytest.raises(TargError, match=r"data/dev/logs.json: No such file"):
        benchmarks.load_split("dstc9", dstc9_dir, "dev")


def test_a_damaged_or_unusable_cache_changes_nothing(dstc9_dir, cache):
    expected = benchmarks.load_split("dstc9", dstc9_dir, "val")
    for file in cache.glob("tfds/*/*/*/*.array_record*"):
        file.write_bytes(file.read_bytes()[:100])
    assert benchmarks.load_split("dstc9", dstc9_dir, "val") == expected
    shutil.rmtree(cache)
    cache.write_text("a file, not a folder")
    assert benchmarks.load_split("dstc9", dstc9_dir, "val") == expected


def test_the_sample_validates_on_unseen_wording():
    train, val = (benchmarks.read_inputs(benchmarks.SAMPLE_DIR, name) for name in ("train", "val"))
    seen = {example.dialogue.turns[-1] for example in train.examples}
    assert not seen & {example.dialogue.turns[-1] for example in val.examples}


def test_where_array_record_cannot_be_installed_the_files_are_read_directly(monkeypatch):
    prepared = benchmarks.load_split("dstc9", benchmarks.SAMPLE_DIR, "val")
    monkeypatch.setitem(sys.modules, "array_record", None)
    monkeypatch.setattr("targ_jax.data.builders.load", pytest.fail)
    assert benchmarks.load_split("dstc9", benchmarks.SAMPLE_DIR, "val") == prepared
