"""HTML and SVG as trees. Text enters only through `element`, so none of it can become markup."""

import re
from collections.abc import Iterable
from xml.etree.ElementTree import Element, tostring

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def element(tag: str, *content: Element | str, **attributes: str | float) -> Element:
    """A node. Among the attributes, `font_size` stands for font-size and `class_` for class."""
    node = Element(tag)
    for name, value in attributes.items():
        text = value if isinstance(value, str) else f"{value:.4g}"
        node.set(name.rstrip("_").replace("_", "-"), text)
    for item in content:
        if not isinstance(item, str):
            node.append(item)
        elif len(node):
            node[-1].tail = (node[-1].tail or "") + item
        else:
            node.text = (node.text or "") + item
    return node


def table(header: Iterable[str], rows: Iterable[Iterable[str]], **attributes: str) -> Element:
    top = element("tr", *(element("th", name) for name in header))
    body = (element("tr", *(element("td", cell) for cell in row)) for row in rows)
    return element("table", top, *body, **attributes)


def svg(name: str, width: int, height: int, *content: Element) -> Element:
    """A picture that looks the same in a page and in a file of its own."""
    return element(
        "svg",
        element("rect", width="100%", height="100%", fill="white"),
        *content,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width} {height}",
        width=width,
        height=height,
        role="img",
        aria_label=name,
        fill="#1f2937",
        font_family="Helvetica, Arial, sans-serif",
        font_size=12,
    )


def serialise(root: Element) -> str:
    """The tree as ASCII text, which stays right in whatever encoding it is saved."""
    text = tostring(root, "unicode", method="html" if root.tag == "html" else "xml")
    return _NOT_XML.sub("\ufffd", text).encode("ascii", "xmlcharrefreplace").decode()


def shorten(text: str, length: int) -> str:
    """The text on one line of at most `length` characters."""
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1].rstrip() + "…"
