"""Single turns to read: the worst errors, and a few sample replies."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from targ_jax.data.types import Example, Knowledge, Label, Reply, Span, Split, span_text
from targ_jax.evaluation.headline import is_right
from targ_jax.report.heat_map import draw_attention
from targ_jax.report.markup import element, shorten

CASES_SHOWN = 3  # of samples, and of each kind of error
_TURNS_SHOWN = 6
_TEXT_LENGTH = 600


def worst_errors(
    split: Split, replies: Sequence[Reply], count: int = CASES_SHOWN, unfolded: bool = False
) -> Iterator[Element]:
    """The most confident errors of each kind. Ranked together, one kind would fill the list."""
    errors: dict[str, dict[int, float]] = defaultdict(dict)
    for index, (example, reply) in enumerate(zip(split.examples, replies, strict=True)):
        if example.label and (error := _error(split.knowledge, example.label, reply)):
            kind, confidence = error
            errors[kind][index] = confidence
    for kind, confidences in sorted(errors.items(), reverse=True):
        yield element("h4", f"{kind}: {len(confidences):,} of {len(replies):,} turns")
        for index in heapq.nlargest(count, confidences, key=confidences.__getitem__):
            yield _case(split.knowledge, split.examples[index], replies[index], unfolded=unfolded)


def sample_replies(split: Split, replies: Sequence[Reply]) -> Iterator[Element]:
    """Grounded replies at even intervals through the split, whether right or wrong."""
    pool = [i for i, reply in enumerate(replies) if reply.grounded] or list(range(len(replies)))
    count = min(CASES_SHOWN, len(pool))
    for part in range(count):
        index = pool[(2 * part + 1) * len(pool) // (2 * count)]
        yield _case(split.knowledge, split.examples[index], replies[index], unfolded=True)


def _error(knowledge: Knowledge, label: Label, reply: Reply) -> tuple[str, float] | None:
    """The kind of mistake, if there is one, and the probability that the model gave it."""
    if reply.grounded and not label.seeks_knowledge:
        return "Answered, but should be declined", reply.confidence
    if label.seeks_knowledge and not reply.grounded:
        return "Declined, but should be answered", 1 - reply.confidence
    if (
        label.span
        and reply.evidence
        and not is_right(knowledge, reply.evidence[0].span, label.span)
    ):
        return "Wrong passage", reply.evidence[0].probability
    return None


def _case(knowledge: Knowledge, example: Example, reply: Reply, *, unfolded: bool) -> Element:
    columns = [_dialogue(example), _prediction(knowledge, reply)]
    if example.label:
        columns.insert(1, _gold(knowledge, example.label))
    case = element("article", element("div", *(element("div", *parts) for parts in columns)))
    if reply.attention.weights:
        details = element("details", element("summary", "Topic attention"))
        details.append(draw_attention(reply.attention))
        if unfolded:
            details.set("open", "")
        case.append(details)
    return case


def _dialogue(example: Example) -> Iterator[Element]:
    turns = example.dialogue.turns
    yield element("h5", f"Dialogue {shorten(example.id, 40)}")
    if len(turns) > _TURNS_SHOWN:
        yield element("small", f"The last {_TURNS_SHOWN} of {len(turns)} turns")
    for turn in turns[-_TURNS_SHOWN:]:
        yield _line(turn.speaker, turn.text)


def _gold(knowledge: Knowledge, label: Label) -> Iterator[Element]:
    yield element("h5", "Gold")
    yield element("small", "To be answered" if label.seeks_knowledge else "To be declined")
    if label.span:
        yield _passage(knowledge, label.span)
    if label.reply:
        yield _line("reply", label.reply)


def _prediction(knowledge: Knowledge, reply: Reply) -> Iterator[Element]:
    yield element("h5", "Prediction")
    verdict = f"{'Answered' if reply.grounded else 'Declined'}: confidence {reply.confidence:.1%}"
    if reply.evidence:
        best = reply.evidence[0]
        yield element("small", f"{verdict}, this passage {best.probability:.1%}")
        yield _passage(knowledge, best.span)
    else:
        yield element("small", verdict)
    yield _line("reply", reply.text)


def _passage(knowledge: Knowledge, span: Span) -> Element:
    first = knowledge[span.start]
    return element(
        "blockquote",
        element("b", shorten(first.topic, _TEXT_LENGTH)),
        element("i", shorten(first.question, _TEXT_LENGTH)),
        shorten(span_text(knowledge, span), _TEXT_LENGTH),
        element("small", shorten(first.source, _TEXT_LENGTH)),
    )


def _line(label: str, text: str) -> Element:
    return element("p", element("b", label), " ", shorten(text, _TEXT_LENGTH))
