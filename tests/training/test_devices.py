"""Several devices and several hosts, all on this machine's CPU."""

import json
import re
import shutil
import signal
import socket
import types

import jax
import numpy as np
import pytest

from targ_jax import Targ, jax_backend
from targ_jax.backend import Prompts
from targ_jax.devices import device_grid, exactly
from targ_jax.generation.settings import Search
from targ_jax.main import EXIT_INTERRUPTED, main
from targ_jax.model.targ import split
from tests.helpdesk import wait_for
from tests.runs import TinyRun, assert_same_weights, finish, start
from tests.training.trainers import make_trainer

SHARDED = {"runtime.shard_parameters": True}
# Adam turns rounding noise into whole steps where a gradient is zero in theory, as a key's bias's
# is. Such parameters change no output, so runs on unlike devices are compared by what they do.
TOLERANCE = 2e-3


@pytest.mark.parametrize("platform", ["tpu", "cuda"])
def test_steps_lower_for_accelerators_without_callbacks(document_run, platform):
    fields = {"runtime.dtype": "bfloat16", "runtime.remat": True}
    trainer, model = make_trainer(document_run.but(fields).config, packs=2)
    batch = trainer.batcher.batch(trainer.steps[0], 1, with_knowledge=False)
    parameters, rebuild = split(model.generator)
    write = jax.jit(exactly(lambda p, prompts: jax_backend.write(rebuild(p), prompts, Search())))
    source = np.zeros((2, 8), np.int32)
    prompts = Prompts(source, np.zeros((2, 6, 32), np.float32), np.ones((2, 14), bool), source)
    for function, arguments in [
        (trainer.updater.update, (trainer.updater.abstract_state, batch, trainer.encodings)),
        (write, (parameters, prompts)),
    ]:
        with jax.default_matmul_precision("default"):
            program = jax.export.export(function, platforms=[platform])(*arguments).mlir_module()
        products = re.findall(r"dot_general.*: \(tensor<[^>]*f32>.*", program)
        assert bool(products) == (function is not write)  # the head is always float32
        assert all("HIGHEST" in product for product in products)
        assert not re.search(r"custom_call @\w*callback|is_host_transfer", program)


def test_gpus_on_several_nodes_get_a_row_of_the_mesh_for_each():
    kind = {"platform": "gpu", "device_kind": "NVIDIA H100"}
    gpus = [types.SimpleNamespace(id=n, slice_index=n % 2, **kind) for n in range(6)]
    assert [[gpu.id for gpu in row] for row in device_grid(gpus)] == [[0, 2, 4], [1, 3, 5]]


@pytest.mark.slow
def test_eight_devices_have_the_gradients_of_one(tiny, tmp_path):
    def measure(name, devices, fields=(), nodes=1):
        overrides = TinyRun.faq(tiny, None).but(fields).overrides
        file = tmp_path / f"{name}.npz"
        output, _ = finish(
            start("-m", "tests.training.on_devices", file, str(nodes), *overrides, devices=devices)
        )
        return json.loads(output), np.load(file)

    facts, one = measure("one", 1)
    assert len(set(facts["tokens"])) > 4, "the packs' replies are of uneven lengths"
    for name, fields, nodes, low, high in [
        ("copied", {}, 1, 1, 1),
        ("sharded", SHARDED | {"runtime.remat": True}, 2, 1 / 4, 1 / 3),
    ]:
        facts, eight = measure(name, 8, fields, nodes)
        assert low <= facts["share"] <= high
        for key in one:
            np.testing.assert_allclose(eight[key], one[key], rtol=1e-4, atol=1e-5, err_msg=key)


def stop_midway(run, processes):
    """Sends SIGTERM to the last process once training is under way."""
    while "loss=" not in processes[0].stderr.readline():
        assert processes[0].poll() is None
    processes[-1].send_signal(signal.SIGTERM)
    for process in processes:
        finish(process, EXIT_INTERRUPTED)
    assert 0 < run.checkpoints()[-1] < 12


def start_hosts(run):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    return [
        run.start(f"--coordinator={address}", "--process_count=2", f"--process_id={n}")
        for n in (0, 1)
    ]


def assert_same_course(run, reference):
    for split_name in ("train", "validation"):
        losses = [
            [(r["step"], r["loss"]) for r in one.metrics(split_name)] for one in (run, reference)
        ]
        np.testing.assert_allclose(*losses, rtol=TOLERANCE)
    for file in ("eval/validation/grounding.json", "eval/validation/responses.json"):
        assert (run.workdir / file).read_text() == (reference.workdir / file).read_text()


@pytest.mark.slow
def test_two_hosts_agree_with_one(document_run, tmp_path):
    run = document_run.but(SHARDED | {"train.joint_epochs": 6}, tmp_path / "two")
    alone = run.but({"train.accumulation_steps": 2}, tmp_path / "one").train()
    stop_midway(run, start_hosts(run))
    moved = run.but(workdir=shutil.copytree(run.workdir, tmp_path / "moved"))

    leader, follower = map(finish, start_hosts(run))
    assert "Resuming" in leader[1]
    assert "validation" in json.loads(leader[0][leader[0].index("{") :])
    assert "{" not in follower[0]
    assert "Resuming" not in follower[1]
    assert "Training" not in follower[1]
    assert_same_course(run, alone)
    assert_same_course(moved.train(), alone)


@pytest.mark.slow
def test_a_sigterm_before_the_first_step_stops_every_host(document_run, tmp_path):
    run = document_run.but(SHARDED | {"train.joint_epochs": 6}, tmp_path / "two")
    processes = start_hosts(run)
    wait_for((run.workdir / "config.json").exists, seconds=300)
    processes[-1].send_signal(signal.SIGTERM)
    for process in processes:
        finish(process, EXIT_INTERRUPTED)
    assert run.checkpoints() == [1]


@pytest.mark.slow
def test_a_checkpoint_of_eight_devices_resumes_on_one_and_two(document_run, tmp_path):
    run = document_run.but(SHARDED | {"train.joint_epochs": 12}, tmp_path / "eight")
    stop_midway(run, [run.start(devices=8)])
    copies = {n: run.but(workdir=shutil.copytree(run.workdir, tmp_path / str(n))) for n in (1, 2)}
    finish(run.start(devices=8))
    for devices, copy in copies.items():
        assert "Resuming" in finish(copy.start(devices=devices))[1]
        assert_same_course(copy, run)

    assert main(["export", f"--model={run.model}", f"--output={tmp_path}/out"]) == 0
    assert_same_weights(run.model, tmp_path / "out")
    assert Targ.load(tmp_path / "out").respond("Who can join?").evidence
