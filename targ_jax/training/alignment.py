"""Labels for raw logs. An agent's reply says what its passage says, so a search finds that."""

import dataclasses
import logging
from collections.abc import Iterator, Sequence

from targ_jax.data.types import Dialogue, Example, Label, Span, Split, Turn, by_dialogue
from targ_jax.encoding.packing import groups
from targ_jax.retrieval.retriever import Found, Retriever

_SURE = 0.5  # confidence in a reply's passage, from which it is learnt
_UNRELATED = 0.1  # under this chance that any passage says the same, none does
_AT_ONCE = 2048

logger = logging.getLogger(__name__)


def with_found_labels(split: Split, retriever: Retriever, name: str) -> Split:
    """Gives a span to each reply that has none and is sure to come from one."""
    unknown = [e for e in split.examples if e.label and e.label.reply and not e.label.span]
    found = {}
    for group in groups(unknown, _AT_ONCE):
        for example, one in zip(group, retriever.search(list(map(_replied, group))), strict=True):
            found[example.id] = _label(example, one)
    if found:
        spans = sum(bool(label.span) for label in found.values())
        idle = sum(not label.seeks_knowledge for label in found.values())
        message = "Of %d %s replies with no label, %d come from a passage, and %d from none"
        logger.info(message, len(found), name, spans, idle)
    examples = (e for own in by_dialogue(split.examples) for e in _relabelled(own, found))
    return Split(split.knowledge, tuple(examples))


def _replied(example: Example) -> Dialogue:
    assert example.label
    turns = (*example.dialogue.turns, Turn("system", example.label.reply))
    return dataclasses.replace(example.dialogue, turns=turns)


def _label(example: Example, found: Found) -> Label:
    assert example.label
    if found.confidence >= _SURE:
        best = found.reach.start + int(found.scores.argmax())
        return dataclasses.replace(example.label, span=Span(best, best))
    return example.label if found.answerable >= _UNRELATED else Label(False)


def _relabelled(dialogue: Sequence[Example], found: dict[str, Label]) -> Iterator[Example]:
    """A found span also grounds its reply and the question before it, in later histories."""
    known: dict[int, Span] = {}
    for example in dialogue:
        label, turns = found.get(example.id, example.label), example.dialogue.turns
        assert label
        if label.span and example.id in found:
            known[len(turns)] = label.span
            if turns[-1].speaker == "user":
                known[len(turns) - 1] = label.span
        history = tuple(span or known.get(n) for n, span in enumerate(label.history))
        yield dataclasses.replace(example, label=dataclasses.replace(label, history=history))
