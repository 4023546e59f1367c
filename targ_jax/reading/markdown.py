"""Markdown and plain text as blocks. What only resembles markup stays as it was typed."""

import html
import re
from collections.abc import Sequence
from typing import Any

import lxml.html.defs
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from mdit_py_plugins.footnote import footnote_plugin

from targ_jax.data.types import Metadata
from targ_jax.reading.blocks import Page, Unreadable
from targ_jax.reading.html import parse_fragment, with_title
from targ_jax.reading.site_syntax import front_matter, without_site_syntax

_MAX_NESTING = 100  # two for each level of a list
_RULE = re.compile(r"\|? *:?-+:? *(\| *:?-+:? *)*\|?")
_CELL_END = re.compile(r"(?<!\\)\|")
_MARKUP = re.compile(r"[*_`\[<&\\~]")
_TAG = re.compile(r"<(/?)([a-zA-Z][^\s/<>]*)[^<>]*>")
_VOID_TAGS = {"br", "hr", "img", "wbr"}
_KNOWN_TAGS = lxml.html.defs.tags | {"details", "summary", "main", "template"}


def parse_markdown(text: str) -> Page:
    """The document's blocks in reading order, and its front matter."""
    fields, text = front_matter(text)
    return _parse(_MARKDOWN, without_site_syntax(text), fields)


def parse_text(text: str) -> Page:
    """People mark headings, lists and code in plain text too, but every sign in a line is meant."""
    fields, text = front_matter(text)
    return _parse(_PLAIN, text, fields)


def _parse(parser: MarkdownIt, text: str, fields: Metadata) -> Page:
    closed = {name.lower() for slash, name in _TAG.findall(text) if slash} - {"script", "style"}
    blocks = parse_fragment(parser.render(text, {"tags": closed & _KNOWN_TAGS | _VOID_TAGS}))
    return Page(with_title(" ".join("".join(fields.get("title", "")).split()), blocks), fields)


def _table(state: StateBlock, start: int, stop: int, silent: bool) -> bool:
    """markdown-it's own rule takes kilobytes for each row, and drops any cell too many."""

    def line(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].strip()

    if start + 1 >= stop or "|" not in line(start + 1) or not _RULE.fullmatch(line(start + 1)):
        return False
    if not silent:
        ends = (number for number in range(start + 2, stop) if "|" not in line(number))
        state.line = next(ends, stop)
        rows = [line(number) for number in (start, *range(start + 2, state.line))]
        state.push("table", "", 0).meta["rows"] = rows
    return True


def _keep_what_was_typed(state: StateCore) -> None:
    if any(token.level >= _MAX_NESTING - 2 for token in state.tokens):
        raise Unreadable("is nested too deeply")
    for number, token in enumerate(state.tokens):
        if token.type == "html_block":
            token.content = _TAG.sub(_escape_unknown_tag, token.content)
        elif token.type == "heading_open" and token.markup in ("-", "="):
            text = state.tokens[number + 1].content
            if "\n" in text or text.endswith("."):  # prose above a dividing line
                token.tag = state.tokens[number + 2].tag = "p"
        elif token.children:
            _keep_inline(token.children, state.env)


def _keep_inline(tokens: Sequence[Token], env: Any) -> None:
    """As in 2*3*4, __init__ and <your name>."""
    opened = []
    for number, token in enumerate(tokens):
        if token.type == "html_inline" and (tag := _TAG.fullmatch(token.content)):
            if tag[2].lower() not in env["tags"]:
                token.type = "text"
        elif token.type == "link_open" and token.meta:
            env.setdefault("cited", set()).add(token.meta["label"])
        elif token.type in ("em_open", "strong_open"):
            opened.append(number)
        elif token.type in ("em_close", "strong_close"):
            start = opened.pop()
            before, inside = tokens[start - 1].content if start else "", tokens[start + 1].content
            is_name = token.markup == "__" and inside.isidentifier() and inside.islower()
            if is_name or (token.markup == "*" and before[-1:].isascii() and before[-1:].isalnum()):
                for mark in (tokens[start], token):
                    mark.type, mark.content = "text", mark.markup


def _escape_unknown_tag(tag: re.Match[str]) -> str:
    name = tag[2].lower()
    return tag[0] if name in _KNOWN_TAGS or "-" in name else html.escape(tag[0])


def _parser(inline: bool) -> MarkdownIt:
    options = {"html": inline, "maxNesting": _MAX_NESTING}
    parser = MarkdownIt("commonmark", options | {"inline_definitions": True, "store_labels": True})
    parser.disable("code")  # people indent ordinary text
    parser.block.ruler.before("fence", "rows", _table, {"alt": ["paragraph", "reference"]})
    parser.core.ruler.push("typed", _keep_what_was_typed)
    if inline:
        parser.enable("strikethrough").use(footnote_plugin, inline=False, move_to_end=False)
    else:
        parser.disable(["reference", "emphasis", "escape", "entity", "backticks", "link", "image"])

    def cell(text: str, env: Any) -> str:
        text = text.strip().replace("\\|", "|")
        return parser.renderInline(text, env) if _MARKUP.search(text) else text

    def table(token: Token, env: Any) -> str:
        rows = []
        for number, row in enumerate(token.meta["rows"]):
            tag, cells = "<td>" if number else "<th>", _CELL_END.split(row.removeprefix("|"))
            rows.append("".join(["<tr>", *(tag + cell(text, env) for text in cells)]))
        return f"<table>{''.join(rows)}</table>"

    def definition(token: Token, env: Any) -> str:
        """One that no link cites is a line like "[Phone]: 0100", unless it is a comment."""
        label, url, title = (token.meta[name] for name in ("label", "url", "title"))
        if token.meta["id"] in env.get("cited", ()) or url in ("#", ""):
            return ""
        return f"<p>{html.escape(f'[{label}]: {parser.normalizeLinkText(url)} {title}')}</p>"

    def label(token: Token) -> str:
        return html.escape(f"note:{token.meta['label']}")

    for name, render in {
        "table": table,
        "definition": definition,
        "footnote_ref": lambda token, _: f'<sup><a href="#{label(token)}"></a></sup>',
        "footnote_reference_open": lambda token, _: f'<div id="{label(token)}">',
        "footnote_reference_close": lambda token, _: "</div>",
    }.items():
        parser.add_render_rule(
            name, lambda _, tokens, n, __, env, rule=render: rule(tokens[n], env)
        )
    return parser


_MARKDOWN, _PLAIN = _parser(inline=True), _parser(inline=False)
