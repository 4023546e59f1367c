"""HTML as blocks. Markdown and Word files come this way too."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import lxml.etree
import lxml.html

from targ_jax.reading.blocks import Block, Page, Unreadable, row_text
from targ_jax.reading.furniture import without_furniture

Element = Any  # lxml's

_HEADINGS = {f"h{level}": level for level in range(7)}  # a Word file's title comes as an h0
_TERM_LEVEL = 7  # a <summary> or <dt> heads what follows it, below any real heading
_BLOCKS = {
    *_HEADINGS,
    *("address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details"),
    *("div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr"),
    *("li", "main", "ol", "p", "pre", "section", "summary", "table", "tbody", "td", "tfoot"),
    *("th", "thead", "tr", "ul"),
}
_ADDRESS = re.compile(r"(?i)(?:mailto|tel):([^?]+).*|(https?://.+)", re.DOTALL)
_MAX_SPAN = 100  # of a merged cell
_MAX_NOTE_USES = 20  # beyond which a footnote is no longer repeated in place


def parse_html(text: str) -> Page:
    """A page's content, under its title if it has no first heading, and its own address."""
    root = _tree(text)
    urls = root.xpath(".//link[@rel='canonical']/@href | .//meta[@property='og:url']/@content")
    title, content = " ".join((root.findtext(".//title") or "").split()), without_furniture(root)
    return Page(with_title(title, _read(content)), {"url": str(urls[0])} if urls else {})


def parse_fragment(text: str) -> list[Block]:
    """HTML that is all content."""
    return _read(_tree(f"<body>{text}"))


def with_title(title: str, blocks: list[Block]) -> list[Block]:
    has_own = any(block.level == 1 or (block.level and block.text == title) for block in blocks)
    return [Block("heading", title), *blocks] if title and not has_own else blocks


def _tree(text: str) -> Element:
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    root = lxml.etree.fromstring(f"{text}<p>".encode(), parser)
    if parser.error_log.filter_from_fatals():
        raise Unreadable("is nested too deeply")
    return lxml.html.Element("html") if root is None else root


def _read(root: Element) -> list[Block]:
    for element in root.xpath(".//*[contains(@style, 'line-through')]"):
        element.tag = "del"
    unseen = ("title", "script", "style", "template", "noscript", "svg", "del", "s", "strike")
    lxml.etree.strip_elements(root, *unseen, with_tail=False)
    _inline_footnotes(root)
    return list(_blocks(root, _TERM_LEVEL))


def _inline_footnotes(root: Element) -> None:
    """A note often holds the condition or the figure, so it goes where it is cited."""
    cited = "a[starts-with(@href, '#')]"
    marks = root.xpath(f".//sup//{cited} | .//{cited}[sup or @role='doc-noteref']")
    targets = {element.get("id"): element for element in root.xpath(".//*[@id]")} if marks else {}
    notes: dict[Element, tuple[str, Iterator[int]]] = {}
    for mark in marks:
        note = targets.get(mark.get("href")[1:])
        if (
            note is None
            or note.tag not in ("li", "div", "aside", "p")
            or note in mark.iterancestors()
        ):
            continue
        if note not in notes:
            notes[note] = " ".join(_line(note).split()), itertools.count(1)
        text, uses = notes[note]
        mark.clear(keep_tail=True)
        mark.text = f" ({text})" if next(uses) <= _MAX_NOTE_USES else ""
        for above in mark.iterancestors("sup"):
            above.tag = "span"
    for note in notes:
        note.drop_tree()


def _blocks(parent: Element, term_level: int) -> Iterator[Block]:
    run = [parent.text or ""]
    for child in parent:
        if child.tag in _BLOCKS or next(child.iterdescendants(*_BLOCKS), None) is not None:
            yield from _paragraph("".join(run))
            yield from _block(child, term_level)
            run = []
        else:
            run.append(_inline(child))
        run.append(child.tail or "")
    yield from _paragraph("".join(run))


def _block(element: Element, term_level: int) -> Iterator[Block]:
    tag = element.tag
    if tag in _HEADINGS or tag in ("summary", "dt"):
        if text := _line(element):
            yield Block("heading", text, _HEADINGS.get(tag, term_level - 1))
    elif tag == "pre":
        if text := "".join(element.itertext()).strip("\n").rstrip():
            yield Block("code", text)
    elif tag in ("ul", "ol") and next(element.iter(*_HEADINGS, "summary"), None) is None:
        if text := "\n".join(_items(element)):
            yield Block("list", text)
    elif tag == "table" and not element.xpath(
        "self::*[@role='presentation'] | .//table | .//h1 | .//h2"
    ):
        yield from _table(element)
    elif tag in ("details", "dl"):
        yield from _blocks(element, term_level + 1)
        yield Block("heading", "", term_level)
    else:
        yield from _blocks(element, term_level)


def _paragraph(text: str) -> Iterator[Block]:
    lines = (" ".join(line.split()) for line in text.split("\0"))
    if text := "\n".join(filter(None, lines)):
        yield Block("paragraph", text)


def _line(element: Element) -> str:
    return " ".join(word for block in _blocks(element, 0) for word in block.text.split())


def _inline(element: Element) -> str:
    """Its text, with a NUL for each line break."""
    if element.tag == "br":
        return "\0"
    if element.tag == "img":
        return element.get("alt", "")
    text = (element.text or "") + "".join(_inline(child) + (child.tail or "") for child in element)
    if element.tag == "sup" and text.lstrip("-\N{MINUS SIGN}").isdigit():
        return f"^{text}"
    link = element.get("href", "") if element.tag == "a" else ""
    if link.startswith("#") and not any(map(str.isalnum, text)):  # a sign that leads to itself
        return ""
    # "Apply here" is no answer without the address.
    address = (found := _ADDRESS.fullmatch(link.strip())) and (found[1] or found[2])
    return f"{text} ({address})" if address and address not in text.replace(" ", "") else text


def _items(element: Element) -> Iterator[str]:
    """Each item under the number that a reader sees, with its further lines indented."""
    if (element.text or "").strip():
        yield element.text.strip()
    number = _number(element, "start", 1) - 1
    for item in element:
        marker, blocks = "  ", _block(item, 0)
        if item.tag == "li":
            number = _number(item, "value", number + 1)
            marker = f"{number}. " if element.tag == "ol" else "- "
        if text := "\n".join(block.text for block in blocks if block.text):
            yield marker + text.replace("\n", "\n" + " " * len(marker))
        if (item.tail or "").strip():
            yield item.tail.strip()


def _table(table: Element) -> Iterator[Block]:
    """A row must make sense alone, so it repeats the column names."""
    yield from itertools.chain.from_iterable(_blocks(one, 0) for one in table.iter("caption"))
    rows = [row for row in table.iter("tr") if len(row)]
    # With one column of text, and perhaps an icon beside it, it is only a box.
    if all(sum(bool(cell.text_content().strip()) for cell in row) <= 1 for row in rows):
        yield from (block for row in rows for block in _blocks(row, _TERM_LEVEL))
        return
    grid = list(_grid(rows))
    if len(grid) > 2 and len(set(grid[0])) == 1:  # a title across the top
        yield from _paragraph(grid[0][0])
        del rows[0], grid[0]
    count = len(list(itertools.takewhile(_is_marked_header, rows[:-1])))
    count = count or int(len(grid) > 1 and _looks_like_header(*grid[:2]))
    columns = itertools.zip_longest(*grid[:count], fillvalue="")
    names = [" ".join(dict.fromkeys(filter(None, column))) for column in columns]
    for cells in grid[count:]:
        if text := row_text(names, cells):
            yield Block("row", text)


def _grid(rows: list[Element]) -> Iterator[list[str]]:
    """Each row's cells, with a merged one in every place that it covers."""
    above: dict[int, tuple[str, int]] = {}  # by column: the text, and the row that it stops before
    for number, row in enumerate(rows):
        cells = {column: text for column, (text, stop) in above.items() if number < stop}
        free = (column for column in itertools.count() if column not in cells)
        for cell in row:
            text = _line(cell) if len(cell) else " ".join((cell.text or "").split())
            across, down = (
                min(_number(cell, name, 1), _MAX_SPAN) for name in ("colspan", "rowspan")
            )
            for column in itertools.islice(free, max(across, 1)):
                cells[column], above[column] = text, (text, number + down)
        yield [cells.get(column, "") for column in range(max(cells) + 1)]


def _is_marked_header(row: Element) -> bool:
    return all(cell.tag == "th" or not cell.text_content().strip() for cell in row)


def _looks_like_header(first: list[str], second: list[str]) -> bool:
    """Two columns are as often a label and its value, and those rows need no names."""
    figures = [any(map(str.isdigit, "".join(cells))) for cells in (first, second)]
    return not figures[0] and (figures[1] or len(first) > 2)


def _number(element: Element, attribute: str, default: int) -> int:
    value = element.get(attribute, "").strip()
    return int(value) if value.isdecimal() and len(value) < 10 else default
