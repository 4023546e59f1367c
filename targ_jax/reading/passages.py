"""Cuts a document's blocks into passages that each answer on their own."""

import bisect
import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

import regex

from targ_jax.data.types import Factoid
from targ_jax.reading.blocks import Block

# In characters, since not every script puts spaces between words.
PASSAGE_LENGTH = 1000  # about 170 words
MAX_LIST_LENGTH = 20_000  # up to which a list or code stays whole

_SCRAP = 100  # such as a caption, which joins what follows however long that is
_MAX_LEAD_IN = 200  # that is repeated before each row of a table

_QUESTION = regex.compile(r"[?\uff1f\u061f][\p{Pe}\p{Pf}\"']*$")
# A short, capitalised word before a full stop is likely an abbreviation, in any language.
_SENTENCE_END = regex.compile(
    r"(?<!\b\p{Lu}\p{L}{0,2})\p{Sentence_Terminal}[\p{Pe}\p{Pf}\"']* (?!\p{Ll})"
    r"|[\u3002\uff01\uff1f] ?"
)
_PIECE = regex.compile(r".{1,200}(?:\s|\Z)|.{1,200}", regex.DOTALL)


def cut_passages(blocks: Iterable[Block], file_name: str) -> Iterator[Factoid]:
    """The passages in reading order. Those under a heading that asks a question are FAQs."""
    for path, body in _sections(blocks):
        nearest = [heading.text for heading in path[-1:] if heading.level]
        question = nearest[0] if nearest and _QUESTION.search(nearest[0]) else ""
        source = ", ".join([file_name, *nearest])
        headings = tuple(heading.text for heading in path) or (PurePosixPath(file_name).stem,)
        whole = (block.text for block in body if block.kind in ("list", "code"))
        lines = {line.strip() for text in whole for line in text.split("\n")} - {""}
        first = Factoid("", " > ".join(headings), source, question, document=file_name)
        for text in _texts(body):
            verbatim = any(line.strip() in lines for line in text.split("\n"))
            yield dataclasses.replace(first, text=text, headings=headings, verbatim=verbatim)


def _sections(blocks: Iterable[Block]) -> list[tuple[list[Block], list[Block]]]:
    """Each run of blocks between headings, after the headings that it stands under.

    A heading with nothing under it is no passage, but its words are kept: as part of the next
    heading's title if that is its equal, and otherwise as the last line of what went before.
    """
    sections: list[tuple[list[Block], list[Block]]] = []
    path: list[Block] = []
    bare: list[Block] = []  # the headings since the last text
    early: list[Block] = []
    for block in itertools.chain(blocks, [Block("heading", "", -1)]):
        if block.kind != "heading":
            if not sections or sections[-1][0] is not path:
                sections.append((path, []))
            sections[-1][1].append(block)
            bare = []
            continue
        is_equal = bool(block.text and bare and bare[-1].level == block.level) and len(bare) < 3
        limit = block.level + is_equal
        ended = [Block("paragraph", one.text) for one in bare if one.level >= limit]
        (sections[-1][1] if sections else early).extend(ended)
        own = [block] if block.text else []
        path = [one for one in path if one.level < limit] + own
        bare = [one for one in bare if one.level < limit] + own
    if sections:
        sections[0][1][:0] = early
    return sections


def _texts(section: Sequence[Block]) -> Iterator[str]:
    """A table's rows stand alone, each after the words that introduce the table."""
    lead_in = ""
    for are_rows, group in itertools.groupby(section, lambda block: block.kind == "row"):
        run = list(group)
        if are_rows:
            yield from (lead_in + row.text for row in run)
        else:
            units = _units(run)
            yield from (text.strip() for text in _join(units))
            lead_in = (
                units[-1] if run[-1].kind == "paragraph" and len(units[-1]) <= _MAX_LEAD_IN else ""
            )


def _units(blocks: Sequence[Block]) -> list[str]:
    """The pieces that are not cut, each with the white space that follows it."""
    units: list[str] = []
    for previous, block in zip(["", *(block.kind for block in blocks)], blocks, strict=False):
        text = block.text + "\n"
        if block.kind == "paragraph":
            units += [text] if _is_short(text) else _sentences(text)
            continue
        lead_in = units.pop() if previous == "paragraph" else ""
        # Steps are often broken up by code that was not indented under them.
        if previous and "code" in (previous, block.kind) and not lead_in:
            fits = len(units[-1]) + len(text) <= MAX_LIST_LENGTH
            lead_in = units.pop() if fits else ""
        if len(text) <= MAX_LIST_LENGTH:
            units.append(lead_in + text)
        else:
            lines = [piece for line in text.splitlines(True) for piece in _pieces(line)]
            units += [lead_in + part for part in _join(lines)]
    return units


def _is_short(text: str) -> bool:
    return len(text) <= PASSAGE_LENGTH // 2


def _sentences(text: str) -> list[str]:
    starts = [0, *(end.end() for end in _SENTENCE_END.finditer(text.rstrip()[:-1]))]
    sentences = (text[start:end] for start, end in itertools.pairwise([*starts, None]))
    return [piece for sentence in sentences for piece in _pieces(sentence)]


def _pieces(text: str) -> list[str]:
    """The text itself or, if it is longer than a passage, runs of its words."""
    return [text] if len(text) <= PASSAGE_LENGTH else _PIECE.findall(text)


def _join(units: Sequence[str]) -> Iterator[str]:
    """Runs of about equal length, so that no scrap is left over at the end."""
    offsets = [0, *itertools.accumulate(map(len, units))]
    start = 0
    while start < len(units):
        left = offsets[-1] - offsets[start]
        aim = offsets[start] + left / math.ceil(left / PASSAGE_LENGTH)
        stop = bisect.bisect_left(offsets, aim, start + 1)
        if stop > start + 1 and aim - offsets[stop - 1] < offsets[stop] - aim:
            stop -= 1
        stop = min(max(stop, bisect.bisect_left(offsets, offsets[start] + _SCRAP)), len(units))
        if text := "".join(units[start:stop]).strip():
            yield text + "\n"
        start = stop
