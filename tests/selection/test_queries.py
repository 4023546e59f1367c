import numpy as np

from targ_jax.data.messages import as_dialogue
from targ_jax.data.types import Factoid, Span, documents
from targ_jax.retrieval.retriever import Found
from targ_jax.retrieval.words import terms
from targ_jax.selection import queries
from targ_jax.selection.candidates import CONTEXT
from targ_jax.selection.layout import contexts

INNS = ["Alder Inn", "Birchwood Inn", "Cedarlea Inn", "Damson Inn", "Elmstead Inn"]
FAQS = tuple(
    Factoid(f"{name} has a {thing}.", f"inn: {name}", "", f"Does {name} have a {thing}?", name)
    for name in INNS
    for thing in ("spa", "bar", "gym")
)
PAGES = tuple(
    Factoid(f"Clause {document}{number}. ", "title", "", document=document)
    for document in "ab"
    for number in range(20)
)


def make_query(candidates, dialogue, turns, limit, include=None):
    """Under a search that counts the words shared with the last exchange."""
    knowledge, said = (
        candidates.knowledge,
        set(terms(" ".join(turn.text for turn in dialogue.turns[-2:]))),
    )
    reach = slice(*documents(knowledge).get(dialogue.document, (0, len(knowledge))))
    scores = np.array([20.0 * len(said & set(terms(f.text))) for f in knowledge[reach]])
    found = Found(reach, scores - scores.max(), None, None, 1.0, 1.0, False, None, 0.0)
    return queries.make_query(candidates, dialogue, found, turns, limit, include)


def names(query):
    return {FAQS[index].name for index in query.candidates}


def test_a_name_from_long_ago_still_decides_the_shortlist(make_catalog):
    dialogue = as_dialogue(["Try Damson Inn.", *["Fine."] * 20, "Is there a gym?"])
    assert names(make_query(make_catalog(FAQS), dialogue, 4, 3)) == {"Damson Inn"}


def test_the_later_name_wins(make_catalog):
    dialogue = as_dialogue(["Damson Inn?", "Full.", "Well?", "Try Cedarlea.", "Is there a gym?"])
    assert make_query(make_catalog(FAQS), dialogue, 4, 1).candidates.tolist() == [8]


def test_once_an_inn_is_named_the_others_are_out_of_reach(make_catalog):
    dialogue = as_dialogue("Has Damson Inn a gym?")
    assert names(make_query(make_catalog(FAQS), dialogue, 4, 9)) == {"Damson Inn"}


def test_without_a_name_the_search_decides(make_catalog):
    query = make_query(make_catalog(FAQS), as_dialogue("Is there a gym?"), 4, 5)
    assert query.candidates.tolist() == [2, 5, 8, 11, 14]


def test_questions_that_differ_by_name_alone_are_encoded_once(make_catalog):
    assert len(set(make_catalog(FAQS).fields[:, CONTEXT])) == 3


def test_a_long_document_is_cut_to_the_run_around_the_match(make_catalog):
    query = make_query(make_catalog(PAGES), as_dialogue("b9", document="b"), 4, 5)
    assert query.candidates.tolist() == [27, 28, 29, 30, 31]
    assert query.features.follows.tolist() == [False, True, True, True, True]


def test_training_can_insist_on_a_span(make_catalog):
    query = make_query(make_catalog(PAGES), as_dialogue("b9", "b"), 4, 5, include=Span(20, 21))
    assert query.candidates.tolist()[:2] == [20, 21]
    assert query.features.follows.tolist() == [False, True, False, True, True]


def test_a_category_is_neither_hidden_nor_favoured(make_catalog):
    faqs = tuple(
        Factoid(f"{name} is free.", name, "", f"What does {name} cost?", name)
        for name in ("Shipping", "Returning")
    )
    candidates = make_catalog(faqs)
    assert len(set(candidates.fields[:, CONTEXT])) == 2
    shipping, returning = (
        make_query(candidates, as_dialogue(f"What does {faq.name} cost?"), 4, 5) for faq in faqs
    )
    assert shipping.turns != returning.turns
    assert not shipping.features.priors[:, 1].any()
    assert (
        make_query(make_catalog(FAQS), as_dialogue("Damson Inn?"), 4, 3).features.priors[:, 1].all()
    )


def test_a_turn_without_words_has_finite_features(make_catalog):
    query = make_query(make_catalog(FAQS), as_dialogue("😀?!"), 4, 8)
    assert abs(query.features.pairs).max() < 10


def test_a_clause_is_read_with_its_sentence():
    texts = ["Fees", "If late,", "pay.", "Ask."]
    page = tuple(Factoid(text, "", "", document="d", heading=text == "Fees") for text in texts)
    assert list(contexts(page)) == ["Fees", "If late, pay.", "If late, pay.", "Ask."]
