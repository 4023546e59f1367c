"""Factoids that repeat or contradict each other."""

import collections
from collections.abc import Iterator
from typing import Literal, NamedTuple

from targ_jax.data.types import Factoid, Knowledge
from targ_jax.retrieval.words import spelling


class Clash(NamedTuple):
    kind: Literal["duplicate", "conflict", "same id"]
    shared: str
    factoids: list[Factoid]


def clashes(knowledge: Knowledge) -> Iterator[Clash]:
    """FAQs that ask the same under one topic, whatever the case and punctuation, and shared ids.

    An FAQ with no topic is compared with those of every topic.
    """
    asked: dict[tuple[str, ...], dict[str, list[Factoid]]] = collections.defaultdict(dict)
    ids: dict[str, list[Factoid]] = collections.defaultdict(list)
    for factoid in knowledge:
        ids[factoid.id or factoid.source].append(factoid)
        for words in dict.fromkeys(tuple(spelling(text)) for text in factoid.questions):
            same = asked[words].setdefault(factoid.name.casefold(), [])
            if not same or same[-1].source != factoid.source:  # a long answer is several passages
                same.append(factoid)
    for words, topics in asked.items():
        general = topics.pop("", [])
        for group in (general + own for own in list(topics.values()) or [[]]):
            if len(group) > 1:
                agree = len({tuple(spelling(one.text)) for one in group}) == 1
                wording = next(q for q in group[0].questions if tuple(spelling(q)) == words)
                yield Clash("duplicate" if agree else "conflict", wording, group)
    yield from (Clash("same id", name, own) for name, own in ids.items() if own[1:] and own[0].id)
