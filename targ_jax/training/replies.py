"""The replies that the generator learns to write."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from targ_jax.data.types import Evidence, Example, Factoid, Knowledge, Label, Span, span_text
from targ_jax.encoding.tokens import Tokenizer
from targ_jax.generation import english
from targ_jax.generation.repairs import with_repairs
from targ_jax.generation.verifier import Claim, Verifier
from targ_jax.retrieval.words import spelling

logger = logging.getLogger(__name__)


def grounding(knowledge: Knowledge, label: Label | None) -> tuple[Knowledge, Span] | None:
    """Where the passage of a label's reply stands, if it has both."""
    if not (label and label.reply):
        return None
    if label.passage:
        return (Factoid(label.passage, topic="", source="", document="extra"),), Span(0, 0)
    return label.span and (knowledge, label.span)


def checked(verifier: Verifier, knowledge: Knowledge, examples: Sequence[Example]) -> list[Example]:
    """The examples, with each reply repaired or replaced as a generated one would be.

    Learning to write what the check refuses would cost every such reply its time, for nothing.
    """
    claims, quotations = {}, {}
    for number, example in enumerate(examples):
        if example.label and (found := grounding(knowledge, example.label)):
            (own, span), turn = found, example.dialogue.turns[-1].text
            first, text = own[span.start], span_text(own, span)
            cited = Evidence(text, first.topic, "", 1, span, url=first.url, question=first.question)
            quotations[number] = " ".join(text.split())
            drafts = with_repairs([example.label.reply], quotations[number])
            claims[number] = [Claim(draft, turn, cited, first.is_clause) for draft in drafts]
    results = _with_replies(examples, quotations | verifier.first_true(claims))
    changed = sum(old != new for old, new in zip(examples, results, strict=True))
    logger.info("The check changed %d of the %d replies to learn from", changed, len(claims))
    return results


def with_one_closing(examples: Sequence[Example]) -> list[Example]:
    """Each closing question is replaced by the one that has most phrases in common with the rest.

    Where such questions are only courtesy, nothing in the input tells which one comes. A generator
    then takes the commonest first word, and may offer a reservation after a question on taxis.
    """
    replies = {
        n: example.label.reply.strip() for n, example in enumerate(examples) if example.label
    }
    closings = {n: closing for n, reply in replies.items() if (closing := english.closing(reply))}
    phrases = {closing: _phrases(closing) for closing in closings.values()}
    uses = Counter(phrase for closing in closings.values() for phrase in phrases[closing])

    def agreement(closing: str) -> float:
        own = phrases[closing]
        return sum(map(uses.__getitem__, own)) / (len(own) + uses.total() / len(closings))

    best = max(phrases, key=agreement, default="")
    ended = {n: replies[n].removesuffix(closing) + best for n, closing in closings.items()}
    return _with_replies(examples, ended)


def vocabulary(writer: Tokenizer, examples: Iterable[Example], common: int, size: int) -> set[int]:
    """The commonest tokens, which BART lists first, and those of the replies."""
    replies = {example.label.reply for example in examples if example.label}
    return set(range(min(common, size))).union(*map(writer.reply, replies))


def _phrases(text: str) -> set[tuple[str, ...]]:
    """Its runs of up to four words."""
    words = spelling(text)
    return {tuple(words[start : start + n]) for start in range(len(words)) for n in range(1, 5)}


def _with_replies(examples: Sequence[Example], replies: Mapping[int, str]) -> list[Example]:
    return [
        dataclasses.replace(one, label=dataclasses.replace(one.label, reply=replies[number]))
        if one.label and number in replies
        else one
        for number, one in enumerate(examples)
    ]
