"""A kill may come while an old checkpoint is being deleted, file by file."""

import contextlib
import random
import shutil

import jax.numpy as jnp
import pytest
from etils import epath

from targ_jax.errors import TargError
from targ_jax.training.checkpoints import Checkpoints
from targ_jax.training.updates import State


def state(step):
    return State(jnp.array(step), {"w": jnp.full(3, step)}, {}, {}, {})


def opened(folder):
    return contextlib.closing(Checkpoints(epath.Path(folder)))


def files(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


@pytest.fixture(scope="module")
def superseded(tmp_path_factory):
    """Step 2 is the best and 3 the latest, and the deletion of 1 has yet to begin."""
    folder, spare = map(tmp_path_factory.mktemp, ("checkpoints", "spare"))
    with opened(folder) as checkpoints:
        checkpoints.save(1, state(1), 0.1)
        shutil.copytree(folder / "1", spare / "1")
        checkpoints.save(2, state(2), 0.9)
        checkpoints.save(3, state(3), None)
    (spare / "1").rename(folder / "1")
    return folder


@pytest.mark.parametrize("seed", range(3))
def test_a_run_resumes_wherever_a_deletion_stopped(superseded, tmp_path, seed):
    folder = shutil.copytree(superseded, tmp_path / "checkpoints")
    doomed = files(folder / "1")
    for file in random.Random(seed).sample(doomed, len(doomed)):
        file.unlink()
        with opened(folder) as checkpoints:
            assert (checkpoints.best_step(), checkpoints.latest_step()) == (2, 3)
    with opened(folder) as checkpoints:
        assert checkpoints.restore(3, state(0)).frozen["w"].tolist() == [3, 3, 3]
        checkpoints.save(4, state(4), None)
    assert sorted(path.name for path in folder.iterdir()) == ["2", "4"]


def test_a_damaged_checkpoint_is_named_if_it_is_needed(superseded, tmp_path):
    folder = shutil.copytree(superseded, tmp_path / "checkpoints")
    (folder / "3/default/manifest.ocdbt").unlink()
    with opened(folder) as checkpoints, pytest.raises(TargError, match="3: damaged"):
        checkpoints.restore(checkpoints.latest_step(), state(0))
