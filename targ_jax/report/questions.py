"""The report of `evaluate`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element

from targ_jax.data.types import Example, Knowledge, Label, Reply, Span, Split
from targ_jax.evaluation.outcomes import Outcomes
from targ_jax.evaluation.questions import Question
from targ_jax.report.cases import worst_errors
from targ_jax.report.curves import MAX_POINTS, chart
from targ_jax.report.markup import shorten, table
from targ_jax.report.page import page, section

_ERRORS_SHOWN = 10  # of each kind
_REPLIES_SHOWN = 1000
_MEANINGS = (
    "Of the answerable questions, first is the share with the right passage first, and answered "
    "the share that are also answered. Declined is of the other questions. Precision is the share "
    "of answers that are right, and coverage the share of all questions that get one. Plain search "
    "reads the newest turn alone, and answers as often as we do. Intervals are 95%."
)


def render_evaluation(
    knowledge: Knowledge,
    questions: Sequence[Question],
    replies: Sequence[Reply],
    searches: Mapping[str, Outcomes],
    advice: str,
    about: Mapping[str, Any],
) -> str:
    """Without `searches` the questions have no labels, and the replies are listed for review."""
    title = f"{len(questions):,} questions on {len(knowledge):,} passages"
    if not searches:
        note = "The least confident first. replies.csv has all of them, in full."
        return page(
            title, about, *section("Replies to review", note, [_review(questions, replies)])
        )
    split = Split(knowledge, tuple(map(_as_example, questions, replies)))
    errors = worst_errors(split, replies, _ERRORS_SHOWN, unfolded=True)
    return page(
        title,
        about,
        *section("Figures", _MEANINGS, [_figures(searches)]),
        *section(
            "Precision against coverage",
            advice or "A higher threshold answers fewer questions, and more of them rightly.",
            [chart("Precision", "coverage", dict(_curves(searches)), 1, 1)],
        ),
        *section("Worst errors", "The most confident errors of each kind.", errors),
    )


def _figures(searches: Mapping[str, Outcomes]) -> Element:
    figures = {name: outcomes.figures() for name, outcomes in searches.items()}
    columns = list(next(iter(figures.values()))["intervals"])
    rows = [
        [name, *("{:.3f} ({:.2f} to {:.2f})".format(own[c], *own["intervals"][c]) for c in columns)]
        for name, own in figures.items()
    ]
    return table(["search", *columns], rows)


def _curves(searches: Mapping[str, Outcomes]) -> Iterator[tuple[str, list[tuple[float, float]]]]:
    for name, outcomes in searches.items():
        _, coverage, precision = outcomes.curve()
        points = list(zip(coverage.tolist(), precision.tolist(), strict=True))
        yield name, points[:: -(1 + len(points) // MAX_POINTS)]


def _review(questions: Sequence[Question], replies: Sequence[Reply]) -> Element:
    pairs = sorted(zip(questions, replies, strict=True), key=lambda pair: pair[1].confidence)
    rows = [
        [
            *(shorten(text, 300) for text in (question.dialogue.turns[-1].text, reply.text)),
            "".join(one.source for one in reply.evidence[:1]),
            f"{reply.confidence:.0%}",
        ]
        for question, reply in pairs[:_REPLIES_SHOWN]
    ]
    return table(["question", "reply", "best match", "confidence"], rows, class_="prose")


def _as_example(question: Question, reply: Reply) -> Example:
    """Of several right passages, the label is the one that was chosen, if one was."""
    right = [e.span for e in reply.evidence if e.span.start in question.right]
    spans = right or [Span(number, number) for number in sorted(question.right)]
    label = Label(bool(question.answerable), spans[0] if spans else None)
    return Example(question.place, question.dialogue, label)
