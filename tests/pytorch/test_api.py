import json

import numpy as np
import pytest
import transformers

import targ_jax
from targ_jax.data.benchmarks import SAMPLE_DIR, read_inputs
from targ_jax.encoding.recipe import Recipe
from targ_jax.main import main
from tests.runs import assert_same_weights, finish, recorded_beams, start
from tests.tiny_models import WIDTH, write_tiny_modernbert

pytest.importorskip("torch")

from targ_jax import pytorch


def exported(run, folder):
    assert main(["export", f"--model={run.model}", f"--output={folder}"]) == 0
    return folder


def assert_frameworks_agree(folder, split, beams):
    bots = (
        targ_jax.Targ.load(folder, beams=beams, dtype="float32"),
        pytorch.Targ.load(folder, beams=beams),
    )
    answers, tokens = [], []
    for bot in bots:
        bot.detection_threshold = 0
        tokens.append(recorded_beams(bot))
        answers.append(bot.respond_all([example.dialogue for example in split.examples]))
    assert tokens[0]
    assert tokens[0] == tokens[1]
    for ours, theirs in zip(*answers, strict=True):
        assert ours.evidence[0].span == theirs.evidence[0].span
        assert ours.confidence == pytest.approx(theirs.confidence, abs=1e-4)
        probabilities = [[e.probability for e in reply.evidence] for reply in (ours, theirs)]
        np.testing.assert_allclose(*probabilities, atol=1e-4)


def test_an_faq_model_answers_alike(faq_run, tmp_path):
    assert_frameworks_agree(exported(faq_run, tmp_path), read_inputs(SAMPLE_DIR, "val"), beams=2)


def test_a_document_model_answers_alike(document_run, tiny, tmp_path):
    split = read_inputs(tiny / "doc2dial", "validation")
    assert_frameworks_agree(exported(document_run, tmp_path), split, beams=1)


@pytest.mark.slow
def test_the_paper_variant_in_bfloat16_answers_alike(document_run, tiny, tmp_path):
    run = document_run.but(
        {"encoder": tiny / "bart", "search_encoder": tiny / "bert", "runtime.dtype": "bfloat16"},
        tmp_path / "run",
    )
    run.config_file += ":paper"
    split = read_inputs(tiny / "doc2dial", "validation")
    assert_frameworks_agree(exported(run.train(), tmp_path / "out"), split, beams=1)


@pytest.mark.parametrize(
    ("part", "kind"),
    [
        ("turn_encoder", "AutoModel"),
        ("knowledge_encoder", "AutoModel"),
        ("search_encoder", "AutoModel"),
        ("verifier", "AutoModelForSequenceClassification"),
        ("generator", "AutoModelForSeq2SeqLM"),
    ],
)
def test_the_parts_are_stock_models(faq_run, tmp_path, part, kind):
    folder = exported(faq_run, tmp_path) / part
    model, faults = getattr(transformers, kind).from_pretrained(folder, output_loading_info=True)
    assert not any(faults.values())
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    assert tokenizer.decode(tokenizer("pets").input_ids, skip_special_tokens=True) == "pets"
    if part == "generator":
        assert model.generation_config.num_beams == 2


def test_a_pytorch_folder_converts_back_exactly(faq_run, tmp_path):
    pytorch.Targ.load(faq_run.model).save(tmp_path / "torch")
    assert main(["export", f"--model={tmp_path}/torch", f"--output={tmp_path}/back"]) == 0
    assert_same_weights(faq_run.model, tmp_path / "back")
    before, after = (
        targ_jax.Targ.load(f).respond("Pets?") for f in (faq_run.model, tmp_path / "torch")
    )
    assert before == after


def test_without_a_model_it_answers_and_saves_as_jax_does(tmp_path):
    knowledge, turns = read_inputs(SAMPLE_DIR, "val").knowledge, ["Heron Lodge?", "Yes.", "Pets?"]
    encoder = write_tiny_modernbert(tmp_path / "encoder")
    Recipe("cls", "q: ", "p: ").write(encoder, WIDTH)
    theirs = pytorch.Targ.load(knowledge=knowledge, encoder=encoder)
    theirs.save(tmp_path / "saved")
    assert main(["export", f"--model={tmp_path}/saved", f"--output={tmp_path}/back"]) == 0
    ours = targ_jax.Targ.load(knowledge=knowledge, encoder=encoder, dtype="float32").respond(turns)
    assert targ_jax.Targ.load(tmp_path / "back", dtype="float32").respond(turns) == ours
    assert theirs.respond(turns).evidence[0].source == ours.evidence[0].source
    assert theirs.respond(turns).confidence == pytest.approx(ours.confidence, abs=0.01)


def test_a_model_saved_with_other_knowledge_remembers_what_its_head_knows(faq_run, tmp_path):
    own = [targ_jax.Factoid("Stripes.", "zoo", "zoo.csv", "Zebras?")]
    pytorch.Targ.load(faq_run.model, own).save(tmp_path)
    assert targ_jax.Targ.load(tmp_path, generate=False).respond("Pets?").seeks_knowledge is None
    known = targ_jax.Targ.load(tmp_path, faq_run.model / "knowledge.jsonl", generate=False)
    assert known.respond("Pets?").seeks_knowledge is not None


def test_it_imports_no_jax(tiny):
    script = (
        "import sys; from targ_jax.pytorch import Targ;"
        "Targ.load(knowledge=sys.argv[1], encoder=sys.argv[2]).respond('Pets?');"
        "print('jax' in sys.modules)"
    )
    output, _ = finish(start("-c", script, SAMPLE_DIR / "data/knowledge.json", tiny / "bert"))
    assert output.strip() == "False"


def test_it_runs_where_jax_cannot_be_imported(faq_run):
    script = (
        "import json, sys; sys.modules.update(jax=None, jaxlib=None, flax=None);"
        "from targ_jax.pytorch import Targ;"
        "print(json.dumps(Targ.load(sys.argv[1]).respond('Pets?').evidence[0].source))"
    )
    output, _ = finish(start("-c", script, str(faq_run.model)))
    assert (
        json.loads(output) == targ_jax.Targ.load(faq_run.model).respond("Pets?").evidence[0].source
    )


def test_a_model_opens_without_its_generator_but_is_not_saved_so(faq_run, tmp_path):
    bot = pytorch.Targ.load(faq_run.model, generate=False)
    assert bot.respond("Can my dog stay at Heron Lodge?").evidence
    with pytest.raises(targ_jax.TargError, match="generator would be lost"):
        bot.save(tmp_path)
