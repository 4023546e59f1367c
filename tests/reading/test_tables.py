import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from targ_jax.data.types import Factoid
from targ_jax.reading.blocks import Unreadable
from targ_jax.reading.delimited import parse_rows
from targ_jax.reading.tables import table_factoids


def parse(text, skip=pytest.fail):
    return list(table_factoids(parse_rows(text), "faq.csv", skip))


def test_rows_are_numbered_as_in_a_spreadsheet():
    text = 'Our FAQ\n\nquestion,answer,topic\nPets?,"Dogs,\nyes.",Inn\n,,\nOpen?,Daily.\n'
    assert parse(text) == [
        Factoid("Dogs,\nyes.", "Inn", "faq.csv, row 4", "Pets?", "Inn", metadata={"topic": "Inn"}),
        Factoid("Daily.", "faq", "faq.csv, row 6", question="Open?"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Question;Answer\nPets?;Yes, two.",
        "sep=;\nQUESTIONS;ANSWERS;;\nPets?;Yes, two.;;",
        '"question"\t"answer"\n"Pets?"\t"Yes, two."\n',
        ' question , answer \n Pets? , "Yes, two."\n',
        'id,answer,notes,question\n1,"Yes, two.",old,Pets?\n',
        'question,answer\nPets?,"Yes, two."\nquestion,answer\n',
        'Q,A\nPets?,"Yes, two."',
        'Title,Body\nPets?,"Yes, two."',
        'Title,Question,Answer\nAnimals,Pets?,"Yes, two."',
        'Pets?,"Yes, two."',
    ],
)
def test_tables_as_people_save_them(text):
    assert [(f.question, f.text) for f in parse(text)] == [("Pets?", "Yes, two.")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("question,answer,Answer\na,b,c", "row 1: has two columns named answer"),
        ('question,answer\na,b\nPets?,"Yes\nc,d\n', "row 3: unexpected end of data"),
        ("question,answer\nPets?," + "y" * 140_000, "row 2: field larger than field limit"),
    ],
    ids=range(3),
)
def test_what_is_ambiguous_is_refused(text, message):
    with pytest.raises(Unreadable, match=message):
        parse(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("question,answer,\nPets?,Yes, two.", "row 2: has more cells than the header"),
        ("question,answer,notes\nPets?,Yes, two.,", "row 2: has more cells than the header"),
        ("question,answer\nPets?,", "row 2: has no answer"),
        ("question,answer\n,Yes.", "row 2: has no question"),
    ],
)
def test_a_bad_row_is_named_and_the_rest_are_read(text, message):
    skipped = []
    assert [f.text for f in parse(text + "\nOpen?,Daily.", skipped.append)] == ["Daily."]
    assert [line.startswith(message) for line in skipped] == [True]


def test_any_other_table_gives_a_passage_for_each_row():
    (row,) = parse("Price list;;\nItem;Price;Ready in\nDuvet, double;23,50;\n")
    assert (row.text, row.topic) == ("Item: Duvet, double; Price: 23,50", "Price list")
    assert (row.source, row.question) == ("faq.csv, row 3", "")


@pytest.mark.parametrize(
    "answers", [['"Gallery" glass.', '48" wide'], ['"Big, we say.', 'Up to 48"']]
)
def test_a_quote_in_a_tsv_may_be_only_a_letter(answers):
    text = "question\tanswer\n" + "".join(f"Which?\t{answer}\n" for answer in answers)
    assert [f.text for f in parse(text)] == answers


cells = st.text('aé😀 ,;\t|"\n', min_size=1).map(str.strip).filter(bool)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(cells, cells), max_size=4), st.sampled_from(",;\t|"))
def test_any_written_table_reads_back(rows, delimiter):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
    writer.writerows([("question", "answer"), *rows])
    assert [(f.question, f.text) for f in parse(file.getvalue())] == rows
