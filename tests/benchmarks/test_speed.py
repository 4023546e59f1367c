"""The benchmarks must run and add up. No test depends on how long anything takes."""

import pytest

from benchmarks import full_size
from benchmarks.scale import enlarged
from benchmarks.speed.__main__ import main
from targ_jax import Factoid
from targ_jax.training.data import load_data


def test_copies_of_the_knowledge_have_their_own_names_and_answers():
    faq = Factoid("Heron Lodge is quiet.", "hotel: Heron Lodge", "1", "Noise?", "Heron Lodge")
    first, *copies = enlarged((faq,), 50)
    assert first == faq
    assert len({copy.name for copy in copies}) == len({copy.text for copy in copies}) == 49
    assert all(copy.text.startswith(copy.name) and copy.kind == "hotel" for copy in copies)


@pytest.mark.slow
def test_training_is_timed_on_copies_of_the_data(document_run, capsys):
    full_size.main(["--config=configs/doc2dial.py", "--copies=3", *document_run.overrides])
    examples = capsys.readouterr().out.splitlines()[-1].strip("| ").split(" | ")[0]
    assert int(examples) == 3 * len(load_data(document_run.config).train.examples)


@pytest.mark.slow
def test_ours_and_pytorch_are_timed_on_the_same_model(document_run, capsys):
    pytest.importorskip("torch")
    flags = [f"--model={document_run.model}", "--config=configs/doc2dial.py"]
    main([*flags, *document_run.overrides, "--works", "training", "selection"])
    rows = [line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()]
    ours, _, peer = (row for row in rows if row[0] == "training")
    assert (ours[1], peer[1]) == ("targ-jax", "PyTorch, our layers")
    assert float(peer[3].removesuffix("x")) == pytest.approx(float(peer[2]) / float(ours[2]), 0.2)
