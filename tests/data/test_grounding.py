import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from targ_jax.data.grounding import Passages
from targ_jax.data.types import Factoid
from targ_jax.errors import TargError
from targ_jax.reading.delimited import parse_rows
from targ_jax.reading.markdown import parse_markdown
from targ_jax.reading.passages import cut_passages
from targ_jax.reading.tables import table_factoids

TABLE = "question,answer\nPets?,Dogs only.\nWiFi?,It is free.\nWiFi?,It is slow.\n"
GUIDE = "# Parking\nPark at the back. It is free. Vans pay.\n# Hours\nWe open at nine."
GUIDE += "\n# Why?\n" + "So it is. " * 150
PASSAGES = Passages(
    (
        *table_factoids(parse_rows(TABLE), "faq.csv", pytest.fail),
        *cut_passages(parse_markdown(GUIDE).blocks, "guide.md"),
    )
)


@pytest.mark.parametrize(
    ("grounding", "span"),
    [
        ("faq.csv, row 3", (1, 1)),
        ("pets?", (0, 0)),
        ("Dogs only.", (0, 0)),
        ("guide.md, Parking", (3, 3)),
        ("guide.md, Hours", (4, 4)),
        ("Hours We open", (4, 4)),
        ("Why?", (5, 6)),
        ("guide.md, Why?", (5, 6)),
        ("it is  free.\nVans pay.", (3, 3)),
        ("the back", (3, 3)),
    ],
)
def test_a_source_question_or_quotation_is_found(grounding, span):
    assert PASSAGES.find(grounding, "here") == span


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.text("ab", min_size=30, max_size=50), min_size=1),
    st.integers(0, 15),
    st.integers(1, 40),
)
def test_a_quotation_is_found_wherever_a_scan_finds_it(texts, start, length):
    quotation = texts[0][start : start + length]
    passages = Passages(tuple(Factoid(text, "", "source") for text in texts))
    if sum(quotation in text for text in texts) == 1:
        assert passages.find(quotation, "here") == (0, 0)
    else:
        with pytest.raises(TargError, match="fits both"):
            passages.find(quotation, "here")


@pytest.mark.parametrize(
    ("grounding", "message"),
    [
        ("WiFi?", "fits both 'faq.csv, row 3' and 'faq.csv, row 4'"),
        ("It is free.", "fits both 'faq.csv, row 3' and 'guide.md, Parking'"),
        ("Dogs only. It is free.", "is not in the knowledge"),
        (" ", "is not in the knowledge"),
    ],
)
def test_a_grounding_must_fit_exactly_one_place(grounding, message):
    with pytest.raises(TargError, match=f"^here: .*{message}"):
        PASSAGES.find(grounding, "here")
