import json

import pytest

from targ_jax.data import doc2dial
from targ_jax.data.types import Factoid, Label, Span, span_text
from targ_jax.errors import TargError
from tests.data.json_files import edited, real_data


def dialogues(content):
    return [d for group in content["dial_data"]["town"].values() for d in group]


def ids(folder, split="validation", labelled=False):
    return [e.id for e in doc2dial.read_split(folder, split, labelled=labelled).examples]


def test_spans_become_factoids(doc2dial_dir):
    knowledge = doc2dial.read_knowledge(doc2dial_dir / "doc2dial_doc.json")
    assert [i for i, factoid in enumerate(knowledge) if factoid.heading] == [0, 4, 7, 10]
    assert knowledge[5] == Factoid(
        "Report a lost permit within ten days. ",
        topic="Lost permits",
        source="town/Permits#1_0, span 6",
        document="town/Permits#1_0",
    )


def test_neighbours_join_to_the_text_despite_gaps_and_disorder(doc2dial_dir):
    with edited(doc2dial_dir / "doc2dial_doc.json") as content:
        document = content["doc_data"]["town"]["Permits#1_0"]
        del document["spans"]["3"]
        document["spans"] = dict(reversed(document["spans"].items()))
    knowledge = doc2dial.read_knowledge(doc2dial_dir / "doc2dial_doc.json")
    assert span_text(knowledge, Span(0, 5)) == document["doc_text"].strip()


def test_every_agent_turn_is_an_example(doc2dial_dir):
    examples = doc2dial.read_split(doc2dial_dir, "validation", labelled=True).examples
    assert [example.id for example in examples] == ["v1_1", "v1_2", "v1_5", "v2_1"]
    speakers = [turn.speaker for turn in examples[2].dialogue.turns]
    assert speakers == ["user", "system", "system", "user", "user"]
    assert examples[2].label == Label(
        seeks_knowledge=True,
        span=Span(1, 3),
        reply="People in the old town, for 40 crowns a year.",
        history=(Span(4, 4), Span(5, 5), Span(6, 6), None, Span(3, 3)),
    )
    assert examples[3].label.span == Span(9, 9)


def test_inputs_do_not_depend_on_references_or_acts(doc2dial_dir):
    labelled = doc2dial.read_split(doc2dial_dir, "validation", labelled=True).examples
    with edited(doc2dial_dir / "doc2dial_dial_validation.json") as content:
        for turn in (turn for dialogue in dialogues(content) for turn in dialogue["turns"]):
            del turn["references"], turn["da"]
    inputs = doc2dial.read_split(doc2dial_dir, "validation", labelled=False).examples
    assert [(e.id, e.dialogue, e.label) for e in inputs] == [
        (e.id, e.dialogue, None) for e in labelled
    ]
    with pytest.raises(TargError, match="missing required field `references`"):
        ids(doc2dial_dir, labelled=True)


def test_a_test_phase_gets_one_prediction_a_dialogue_from_its_own_documents(doc2dial_dir):
    validation = doc2dial_dir / "doc2dial_dial_validation.json"
    for name in ("test", "finaltest"):
        (doc2dial_dir / f"doc2dial_dial_{name}.json").write_text(validation.read_text())
    assert ids(doc2dial_dir, "test") == ["v1_1", "v1_2", "v1_5", "v2_1"]  # of whole dialogues
    with edited(validation) as content:  # by any name, if every dialogue ends on the user
        dialogues(content)[1]["turns"].pop()
    assert ids(doc2dial_dir) == ["v1_7", "v2_1"]

    documents = doc2dial_dir / doc2dial.DOCUMENTS
    (doc2dial_dir / doc2dial.WITH_UNSEEN).write_text(documents.read_text())
    with edited(documents) as content:
        del content["doc_data"]["town"]["Library#1_0"]
    assert ids(doc2dial_dir, "finaltest") == ["v1_7", "v2_2"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: d["turns"][1]["references"][0].update(sp_id="99"), "v2, turn 2: .*span 99"),
        (lambda d: d["turns"].clear(), "dialogue v2: has no turns"),
        (lambda d: d.update(dial_id="v1"), "the id v1_1 occurs twice"),
    ],
)
def test_damage_is_named(doc2dial_dir, damage, message):
    with edited(doc2dial_dir / "doc2dial_dial_validation.json") as content:
        damage(dialogues(content)[1])
    with pytest.raises(TargError, match=message):
        ids(doc2dial_dir, labelled=True)


def test_a_missing_document_is_named(doc2dial_dir):
    with edited(doc2dial_dir / "doc2dial_doc.json") as content:
        del content["doc_data"]["town"]["Library#1_0"]
    with pytest.raises(TargError, match="dialogue v2: its document 'town/Library#1_0'"):
        ids(doc2dial_dir)


def test_real_texts_and_headings_agree_with_the_official_fields():
    path = real_data() / "doc2dial_full_fields/doc2dial_doc.json"
    domains = json.loads(path.read_text())["doc_data"].values()
    spans = [span for docs in domains for doc in docs.values() for span in doc["spans"].values()]
    assert [(f.text, f.topic, f.heading) for f in doc2dial.read_knowledge(path)] == [
        (span["text_sp"], span["title"], span["tag"].startswith("h")) for span in spans
    ]
