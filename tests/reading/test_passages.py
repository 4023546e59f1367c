import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from targ_jax.reading.blocks import Block
from targ_jax.reading.knowledge import read_knowledge
from targ_jax.reading.markdown import parse_markdown
from targ_jax.reading.passages import MAX_LIST_LENGTH, PASSAGE_LENGTH, cut_passages

GUIDE = """---
title: Guide
---
Welcome!

# Town
## Parking *permits*
It costs 4.50 a
day. [Apply](https://example.org/p) now.

3. Cars
   - Vans too
3. Bikes

### Nothing here
## Zones
Prices are in pounds.

| Zone | Price |
|---|---|
| A | 4 |

Need help?
====
    Type <script>alert(1)</script> or `</s>`.

```
# not a heading
```
"""
FORMS = [
    *("# @", "## @", "### @", "@\n---", "@ *@* `@`", "- @", "      - @", "1. @", "> @", "[@]: @"),
    *("@[^1]", "[^1]: @", "| @ | @ |\n|---|---|", "| @ | @ | @ |", "```\n@\n```", "<@>", "@<br>@"),
    *("<details><summary>@</summary>@</details>", "<ul>@<li>@</ul>", "![@](a.png)", ":::tip @"),
]
FILLER = "Some words stand here. " * 40 + "\n\n"


def passages(text):
    return list(cut_passages(parse_markdown(text).blocks, "town/guide.md"))


def texts(text):
    return [passage.text for passage in passages(text)]


def test_a_document_is_cut_at_its_own_joints():
    found = passages(GUIDE)
    assert [(f.topic, f.text) for f in found] == [
        ("guide", "Welcome!"),
        (
            "Town > Parking permits",
            "It costs 4.50 a day. Apply (https://example.org/p) now.\n"
            "3. Cars\n   - Vans too\n4. Bikes\nNothing here",
        ),
        ("Town > Zones", "Prices are in pounds."),
        ("Town > Zones", "Prices are in pounds.\nZone: A; Price: 4"),
        ("Need help?", "Type <script>alert(1)</script> or </s>.\n# not a heading"),
    ]
    assert [f.source for f in found[:2]] == ["town/guide.md", "town/guide.md, Parking permits"]
    assert [f.question for f in found] == ["", "", "", "", "Need help?"]
    assert {f.document for f in found} == {"town/guide.md"}


@pytest.mark.parametrize("heading", ["Darf mein Hund mit?", "可以停车吗？", "هل يوجد موقف؟"])
def test_a_question_in_any_script_makes_an_faq(heading):
    assert passages(f"# {heading}\nYes.")[0].question == heading


@pytest.mark.parametrize("before", range(4))
def test_a_list_keeps_its_lead_in_and_all_its_steps(before):
    steps = "\n".join(f"{n}. Turn the handle once more, slowly." for n in range(1, 60))
    found = texts(f"{FILLER * before}To open it:\n\n{steps}\n\n{FILLER}")
    assert sum(f"To open it:\n{steps}" in text for text in found) == 1


def test_steps_that_code_interrupts_stay_together():
    code = "run --now\n" * 90
    found = texts(f"{FILLER}Do this:\n\n1. Type:\n\n```\n{code}```\n\n2. Wait.\n\n{FILLER}")
    assert any(f"Do this:\n1. Type:\n{code}2. Wait." in text for text in found)


def test_an_endless_list_repeats_its_lead_in():
    found = texts("Banned:\n\n" + "- a thing\n" * (MAX_LIST_LENGTH // 5))
    assert all(text.startswith("Banned:\n- a thing") for text in found)
    assert sum(text.count("a thing") for text in found) == MAX_LIST_LENGTH // 5


@pytest.mark.parametrize("sentence", ["Ask Dr. Lee, e.g. on Monday. ", "可以停车。"])
def test_long_prose_is_cut_between_sentences_into_like_parts(sentence):
    found = texts(sentence * (2100 // len(sentence)))
    assert len(found) == 3
    assert all(text.startswith(sentence) and len(text) > 600 for text in found)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.sampled_from(["Go", "Mr.", "Why?", "。", "\n", "\n\n", "on " * 150, "x" * 700])))
def test_prose_keeps_every_letter_in_order_in_passages_of_bounded_length(words):
    found = texts(" ".join(words))
    assert "".join("".join(found).split()) == "".join("".join(words).split())
    assert all(0 < len(text) <= 1.5 * PASSAGE_LENGTH for text in found)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.tuples(st.sampled_from(FORMS), st.sampled_from(["\n", "\n\n"])), max_size=8))
def test_every_word_reaches_some_passage(lines):
    numbers = itertools.count()
    text = "Start.\n\n" + "".join(form + end for form, end in lines)
    text = re.sub("@", lambda _: f"w{next(numbers)}x", text)
    found = " ".join(f"{passage.topic} {passage.text}" for passage in passages(text))
    assert set(re.findall(r"w\d+x", text)) <= set(re.findall(r"w\d+x", found))


def test_ids_survive_edits_elsewhere(tmp_path):
    def ids(rows, page):
        (tmp_path / "faq.csv").write_text("question,answer\n" + rows)
        (tmp_path / "guide.md").write_text(page)
        return [factoid.id for factoid in read_knowledge(tmp_path)]

    before = ids("Pets?,No.\nPets?,Never.\n", "# Inn\n## Bar\nOpen.\n## Spa\nOpen.")
    after = ids(
        "Wifi?,Yes.\nPets?,Yes.\nPets?,Never.\n", "# Pub\nHi.\n## Bar\nShut.\n## Spa\nOpen."
    )
    assert len(set(before)) == 4
    assert [name in after for name in before] == [True, True, False, True]


def test_a_caption_is_not_left_as_a_passage_before_long_steps():
    steps = "\n".join(f"{n}. Turn the wheel a little further." for n in range(1, 60))
    blocks = [Block("paragraph", "Figure 1"), Block("paragraph", "Do so:"), Block("list", steps)]
    (passage,) = cut_passages(blocks, "a.md")
    assert passage.text == f"Figure 1\nDo so:\n{steps}"
