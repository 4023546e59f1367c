"""Real processes that are killed, or run out of disk."""

import random
import time

import pytest

from tests.runs import assert_same_weights, finish, start

pytestmark = pytest.mark.slow

# The limit makes a write fail as a full disk does, and needs no privilege.
WITH_LITTLE_ROOM = """
import os, resource, sys
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "1000"  # leaves no half-written program
from targ_jax.main import main
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
sys.exit(main(sys.argv[1:]))
"""


def wait_for(run, process, pattern):
    before = set(run.workdir.glob(pattern))
    while process.poll() is None and set(run.workdir.glob(pattern)) <= before:
        time.sleep(0.002)


def test_twenty_kills_change_no_bit(document_run, tmp_path):
    run = document_run.but(
        {"train.joint_epochs": 30, "runtime.checkpoint_every_steps": 2}, tmp_path / "a"
    )
    whole = run.but(workdir=tmp_path / "b").train()
    rng, unfinished_saves = random.Random(0), 0
    for attempt in range(20):
        process = run.start()
        if attempt % 5 == 0:  # while it starts up
            time.sleep(rng.uniform(0.5, 8))
        else:  # from the moment a save begins
            wait_for(run, process, "checkpoints/*")
            time.sleep(rng.choice([0.01, 0.05, 0.5]) * rng.random())
        assert process.poll() is None, process.communicate()[1]
        process.kill()
        process.communicate()
        unfinished_saves += any(run.workdir.glob("checkpoints/*tmp*"))
    assert unfinished_saves
    assert_same_weights(whole.model, run.train().model)
    assert [r["loss"] for r in run.metrics()] == [r["loss"] for r in whole.metrics()]


def test_a_full_disk_stops_the_run_and_loses_no_checkpoint(document_run, tmp_path):
    run = document_run.but(workdir=tmp_path / "run")
    process = run.start()
    wait_for(run, process, "checkpoints/[0-9]")
    process.kill()
    process.communicate()
    saved = run.checkpoints()

    _, errors = finish(start("-c", WITH_LITTLE_ROOM, *run.arguments), status=1)
    assert "cannot write the checkpoint" in errors.splitlines()[-1], errors
    assert "Traceback" not in errors
    assert run.checkpoints() == saved
    assert_same_weights(document_run.model, run.train().model)
