"""Mends a generator's drafts with their passage's own words, before they are checked.

A small generator may skip from one sentence into the next, go round in a loop, or misspell a new
name. The check can miss that, and a slight rewording is worth nothing to the reader.
"""

from collections.abc import Iterable, Sequence

from rapidfuzz.distance import LCSseq, Prefix

from targ_jax.encoding.tokens import WORD
from targ_jax.generation import english
from targ_jax.retrieval.words import spelling

_NEAR_COPY = 2 / 3  # of a draft's words stand in the passage, in the same order
_COPIED_WORDS = 3  # in a row, which show that a draft has begun to copy
_EXCERPT_SENTENCES = 2  # 19 in 20 of Doc2Dial's replies have no more


def mended(beams: Iterable[tuple[str, bool]], passage: str, is_clauses: bool) -> list[str]:
    """Takes each draft with whether it finished. Only an excerpt can be finished for it."""
    if is_clauses:
        return [text for draft, _ in beams if (text := as_excerpt(draft, passage))]
    return [without_slips(draft, passage) for draft, ended in beams if ended]


def without_slips(draft: str, passage: str) -> str:
    """A draft that nearly copies its passage is made to copy it exactly."""
    said, (says_yes, rest) = english.statements(draft), english.opening(passage)
    quoted, words = list(map(spelling, english.statements(passage))), spelling(" ".join(said))
    is_near = LCSseq.similarity(words, spelling(passage)) >= _NEAR_COPY * len(words)
    if not is_near or all(spelling(statement) in quoted for statement in said):
        return draft
    text = passage if says_yes == english.opening(draft)[0] else rest or passage
    return _closed(text, english.closing(draft))


def as_excerpt(draft: str, clauses: str) -> str:
    """The same for clauses, of which a reply may give a part. It is empty if none is copied.

    The draft supplies its opening, and says where to start and stop. The words between are the
    clauses' own, to the end of the sentence in which it first stops copying them.
    """
    said, read = list(WORD.finditer(draft)), list(WORD.finditer(clauses))
    if not (run := _first_run(*([word[0].lower() for word in own] for own in (said, read)))):
        return ""
    opens, first, last = run
    start, stop = read[first].end(), read[last].end() - 1
    copied = (clauses[:stop] + english.sentences(clauses[stop:])[0])[start:].rstrip(" ,;:.?!")
    text = draft[: said[opens].end()] + copied + ("?" if draft.endswith("?") else ".")
    return " ".join(english.sentences(text)[:_EXCERPT_SENTENCES])


def _first_run(said: list[str], read: list[str]) -> tuple[int, int, int] | None:
    """Where copying begins among the words said, and the first and last that it takes."""
    least = min(_COPIED_WORDS, len(read))
    starts = {tuple(read[first : first + least]) for first in range(len(read) - least + 1)}
    for opens in range(len(said) if read else 0):
        if tuple(said[opens : opens + least]) in starts:
            rest = said[opens:]
            sizes = [Prefix.similarity(rest, read[n : n + len(rest)]) for n in range(len(read))]
            first = sizes.index(max(sizes))
            return opens, first, first + sizes[first] - 1
    return None


def repaired(texts: Sequence[str]) -> list[str]:
    """Each, then the same without its yes or no, which is the hardest part to show true."""
    return list(dict.fromkeys(one for text in texts for one in (text, english.opening(text)[1])))


def with_repairs(beams: Sequence[str], quotation: str) -> list[str]:
    """The last resort is the quotation, before whatever the best beam goes on to ask."""
    drafts = repaired(beams)
    if beams and (closing := english.closing(beams[0])):
        drafts.append(_closed(quotation, closing))
    return drafts


def _closed(text: str, closing: str) -> str:
    return f"{text}{'.' if text[-1].isalnum() else ''} {closing}".strip()
