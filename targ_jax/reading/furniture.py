"""What surrounds a page's content: navigation, banners, and footers that every page repeats."""

import collections
import re
from collections.abc import Sequence
from typing import Any

from targ_jax.reading.blocks import Block

_ROLES = {"navigation", "banner", "contentinfo", "dialog", "alertdialog", "search"}
# For pages that do not mark these by their tags or roles.
_NAMES = re.compile(
    r"(?i)(^|[\s_-])(nav|navbar|navheader|navfooter|navigation|breadcrumbs?|sidebar|footer)(\s|$)"
    r"|(cookie|consent|gdpr)s?[_-]?(banner|bar|consent|notice|popup|modal|dialog)"
)


def without_furniture(root: Any) -> Any:
    """The content of an lxml page, which is changed on the way."""
    mains = root.xpath(".//main | .//*[@role='main']")
    content = mains[0] if mains and all(mains[0] in m.iterancestors() for m in mains[1:]) else root
    for element in [one for one in content.iterdescendants("*") if _is_furniture(one, bool(mains))]:
        element.drop_tree()
    return content


def _is_furniture(element: Any, in_main: bool) -> bool:
    tag = element.tag
    if tag == "button":  # unless it is the question that unfolds an answer
        unfolds = "aria-expanded" in element.attrib or element.getparent().tag in ("h2", "h3", "h4")
        return not (unfolds or element.text_content().strip().endswith("?"))
    if tag in ("nav", "dialog", "select"):
        return True
    if tag in ("ul", "ol", "dl"):  # a table of contents, or a menu
        inward = "a[@href and not(contains(@href, ':'))]"
        if not element.xpath(f"boolean(.//text()[normalize-space()][not(ancestor::{inward})])"):
            return element.xpath(f"count(.//{inward})") > 2
    named = bool(_NAMES.search(f"{element.get('class', '')} {element.get('id', '')}"))
    if tag in ("header", "footer"):
        named = not in_main and next(element.iterancestors("article", "section"), None) is None
    # A wrapper of the whole page may be named after its sidebar, and a section after its subject.
    holds_content = "boolean(self::body | self::section | .//h1 | .//main | .//article)"
    return (named or element.get("role") in _ROLES) and not element.xpath(holds_content)


def without_repeated_footers(pages: Sequence[list[Block]]) -> list[list[Block]]:
    """What ends most of the pages is kept only once, and apart from the section that it follows."""
    uses = collections.Counter(block for page in pages for block in set(page[1:]))
    common = {
        block
        for block, count in uses.items()
        if count >= max(3, 0.6 * len(pages)) and block.kind == "paragraph"
    }
    result, kept = [], set()
    for page in pages:
        end = len(page)
        while end > 1 and page[end - 1] in common and page[end - 2].kind != "heading":
            end -= 1
        new = [block for block in page[end:] if block not in kept]
        kept.update(new)
        result.append(page[:end] + ([Block("heading", "", 1), *new] if new else []))
    return result
