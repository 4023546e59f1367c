"""Markdown, plain text and HTML."""

import pytest

from targ_jax.reading.blocks import Unreadable
from targ_jax.reading.html import parse_html
from targ_jax.reading.knowledge import read_knowledge
from targ_jax.reading.markdown import parse_markdown, parse_text
from targ_jax.reading.passages import cut_passages


def text_of(page):
    return "\n".join(block.text for block in page.blocks if block.text)


@pytest.mark.parametrize("parse", [parse_markdown, parse_text])
@pytest.mark.parametrize(
    "text",
    [
        *("It is 2*3*4 m.", "Call __init__ first.", "[Phone]: 0100", "Type <your name> here."),
        *("Use List<String> or <title>.", "Hello {{name}}, 1 < 2 > 0 & so on.", "<placeholder>"),
    ],
)
def test_what_only_resembles_markup_is_kept(parse, text):
    assert text_of(parse(text)) == text


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("It is ~~£18~~ **£13**. <!-- secret -->", "It is £13."),
        (
            "[Write](mailto:a@b.org) or [ring][1].\n\n[1]: tel:0123",
            "Write (a@b.org) or ring (0123).",
        ),
        ("Tours leave.[^a]\n\n[^a]: Over 12s only.", "Tours leave. (Over 12s only.)"),
        ("---\nslug: /a\ntitle: Fees\n---\nimport A from 'a';\n\nHi {% include b %}", "Fees\nHi"),
        ("---\nOur yard: notes\nShut at 5.\n---\n", "Our yard: notes Shut at 5."),
        (":::warning Careful\nIt is hot.\n:::", "Careful: It is hot."),
        ('<Tabs>\n<Tab label="Mac">\nPress it.\n</Tab>\n</Tabs>', "Mac: Press it."),
        ("`{% a %}`\n```\n<!-- b --> {% c %}\n```", "{% a %}\n<!-- b --> {% c %}"),
        ("{% comment %}\nsecret\n\n{% endcomment %}One<br>two {/* secret */}", "One\ntwo"),
    ],
)
def test_markdown_gives_what_a_reader_sees(text, seen):
    assert text_of(parse_markdown(text)) == seen


def test_deep_lists_are_read_or_refused_but_never_cut():
    def nested(depth):
        return "".join(f"{'  ' * n}- w{n}\n" for n in range(depth)) + "\nEnd."

    assert text_of(parse_markdown(nested(40))) == nested(40).replace("\n\n", "\n")
    with pytest.raises(Unreadable, match="nested too deeply"):
        parse_markdown(nested(120))


@pytest.mark.parametrize(
    ("html", "seen"),
    [
        (
            "<nav>Home</nav><div class='cookie-bar'>OK</div><p>Hi&nbsp;you<footer>©</footer>",
            "Hi you",
        ),
        ("<section id='cookies'><p>We set two.</section>", "We set two."),
        ("<div class='has sidebar'><h1>A</h1>B</div>", "A\nB"),
        ("<ol start=4><li>a<li value=9>b<ul><li>c</ul></ol>", "4. a\n9. b\n   - c"),
        ("10<sup>6</sup> <span style='text-decoration: line-through'>old</span>", "10^6"),
        ("<table><tr><th>Rent<td>£4<tr><th>Fee<td>£2</table>", "Rent: £4\nFee: £2"),
        (
            "<table><tr><th rowspan=2>Zone<th colspan=2>Fare<tr><th>Day<th>Night"
            "<tr><td rowspan=2>A<td>1<td>2<tr><td colspan=2>3</table>",
            "Zone: A; Fare Day: 1; Fare Night: 2\nZone: A; Fare Day: 3; Fare Night: 3",
        ),
        ("<ul><li><a href=#a>A</a><li><a href=#b>B</a><li><a href=c.html>C</a></ul>D", "D"),
        ("", ""),
    ],
)
def test_html_gives_what_a_reader_sees(html, seen):
    assert text_of(parse_html(html)) == seen


def test_a_question_that_unfolds_is_an_faq():
    html = "<title>Help</title><details><summary>Pets?</summary>Yes.</details><p>Ring us."
    assert [
        (p.question, p.topic, p.text) for p in cut_passages(parse_html(html).blocks, "a.html")
    ] == [
        ("Pets?", "Help > Pets?", "Yes."),
        ("", "Help", "Ring us."),
    ]


def test_a_footer_on_every_page_is_kept_once_and_apart(tmp_path):
    for number in range(3):
        page = f"<meta charset=windows-1252><h1>Page</h1><p>Café {number}.<p>All rights reserved."
        (tmp_path / f"{number}.html").write_text(page, encoding="cp1252")
    texts = [passage.text for passage in read_knowledge(tmp_path)]
    assert texts == ["Café 0.", "All rights reserved.", "Café 1.", "Café 2."]


def test_front_matter_may_have_stray_white_space():
    page = parse_markdown("\n--- \ntitle: Fees \nplan: Pro\n--- \n\nIt is free.\n")
    assert page.metadata["plan"] == "Pro"
    assert [block.text for block in page.blocks] == ["Fees", "It is free."]


def test_a_box_with_an_icon_is_no_table_and_a_title_is_not_repeated():
    box = "<tr><td rowspan=2><img src=tip.png></td><th>Tip</th></tr><tr><td>Use guides.</td></tr>"
    blocks = parse_html(f"<title>Crop</title><h2>Crop</h2><table>{box}</table>").blocks
    assert [block[:2] for block in blocks] == [
        ("heading", "Crop"),
        ("paragraph", "Tip"),
        ("paragraph", "Use guides."),
    ]
