"""Tables of scores: the official ones, and our own by domain and by source."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any
from xml.etree.ElementTree import Element

from targ_jax.data.types import Factoid, Reply, Split
from targ_jax.evaluation.headline import score_replies
from targ_jax.report.markup import shorten, table

MAX_GROUPS = 12

Rows = Mapping[str, Mapping[str, float]]


def score_tables(scores: Mapping[str, Mapping[str, Any]]) -> list[Element]:
    """A row for each split, in one table for each of DSTC9's tasks or in a single table."""
    tables: dict[str, dict[str, Mapping[str, float]]] = defaultdict(dict)
    for split, figures in scores.items():
        nested = all(isinstance(value, Mapping) for value in figures.values())
        for task, row in (figures if nested else {"split": figures}).items():
            tables[task][split] = row
    return [_table(task, rows) for task, rows in tables.items()]


def breakdowns(split: Split, replies: Sequence[Reply]) -> Iterator[Element]:
    """The scores by domain and, if there are several corpora, files or documents, by source."""
    if domains := _group(split, _domain):
        idle = [i for i, x in enumerate(split.examples) if x.label and not x.label.seeks_knowledge]
        groups = domains | ({"(needs no knowledge)": idle} if idle else {})
        yield _table("domain", _score_groups(split, replies, groups))
    corpora = defaultdict(list)
    for index, example in enumerate(split.examples):
        if example.label and example.label.corpus:
            corpora[example.label.corpus].append(index)
    if corpora:
        yield _table("source", _score_groups(split, replies, corpora))
    elif len(sources := _group(split, _source)) > 1:
        yield _table("source", _score_groups(split, replies, sources))


def _domain(factoid: Factoid) -> str:
    # A document's name starts with its folder, or with its domain in Doc2Dial.
    return factoid.document.partition("/")[0] or factoid.topic.partition(": ")[0]


def _source(factoid: Factoid) -> str:
    return factoid.document or factoid.source.rpartition(", row ")[0]


def _group(split: Split, name_of: Callable[[Factoid], str]) -> dict[str, list[int]]:
    """Positions of examples by their gold passage: the largest groups, then the rest as one."""
    groups = defaultdict(list)
    for index, example in enumerate(split.examples):
        if example.label and example.label.span:
            groups[name_of(split.knowledge[example.label.span.start])].append(index)
    ranked = sorted(groups.items(), key=lambda group: -len(group[1]))
    if len(ranked) > MAX_GROUPS:
        rest = ranked[MAX_GROUPS - 1 :]
        ranked[MAX_GROUPS - 1 :] = [(f"({len(rest)} others)", [i for _, g in rest for i in g])]
    return dict(ranked)


def _score_groups(split: Split, replies: Sequence[Reply], groups: Mapping[str, list[int]]) -> Rows:
    rows = {}
    for name, indices in groups.items():
        subset = Split(split.knowledge, tuple(split.examples[index] for index in indices))
        answers = [replies[index] for index in indices]
        answered = fmean(reply.grounded for reply in answers)
        rows[name] = {"turns": len(indices), "answered": answered, **score_replies(subset, answers)}
        if len({e.label.seeks_knowledge for e in subset.examples if e.label}) < 2:
            rows[name].pop("detection_f1", None)  # which needs turns of both kinds to mean much
    return rows


def _table(corner: str, rows: Rows) -> Element:
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    cells = (
        [shorten(name, 70), *(_number(row[key]) if key in row else "" for key in columns)]
        for name, row in rows.items()
    )
    return table([corner, *columns], cells)


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
