"""`evaluate`: a responder's replies to a user's questions, as figures, a table and a report."""

import csv
import hashlib
import io
import json
import logging
from collections.abc import Sequence
from typing import Any

from etils import epath

from targ_jax import atomic
from targ_jax.data.files import PathLike, read_json
from targ_jax.data.types import Reply
from targ_jax.errors import TargError
from targ_jax.evaluation.outcomes import Outcomes, plain_searches
from targ_jax.evaluation.questions import Question
from targ_jax.report.questions import render_evaluation
from targ_jax.responder import Responder

_REPORT, _TABLE, _SCORES, _DIGESTS = "report.html", "replies.csv", "scores.json", ".digests.json"

logger = logging.getLogger(__name__)


def check_output(output: PathLike) -> None:
    """Only files that an earlier evaluation wrote, and nobody has edited, are replaced."""
    folder = epath.Path(output).expanduser()
    written = read_json(folder / _DIGESTS, list[str]) if (folder / _DIGESTS).exists() else []
    for path in (folder / name for name in (_REPORT, _TABLE, _SCORES)):
        if path.exists() and _digest(path.read_bytes()) not in written:
            raise TargError(f"{path}: is not as `evaluate` wrote it; choose another --output")


def evaluate(
    bot: Responder,
    questions: Sequence[Question],
    output: PathLike,
    precision: float | None,
    about: dict[str, Any],
) -> dict[str, Any]:
    """Writes the report, the table of replies and the scores into a folder. Gives the scores."""
    check_output(output)
    is_labelled = questions[0].answerable is not None
    if precision is not None and not is_labelled:
        raise TargError("a threshold can be found only for questions that have labels")
    replies = bot.respond_all([question.dialogue for question in questions])
    scores: dict[str, Any] = {"questions": len(questions), "threshold": bot.detection_threshold}
    scores["about"] = about = about | bot.settings()
    searches, advice = {}, ""
    if is_labelled:
        ours = Outcomes.of(questions, replies)
        plain = plain_searches(bot.selector.retriever, questions, ours.answered.mean())
        searches = {"targ-jax": ours, **plain}
        scores |= {"answerable": int(ours.answerable.sum()), **ours.figures()}
        scores["plain_search"] = {name: one.figures() for name, one in plain.items()}
        if precision is not None:
            scores["for_precision"], advice = _for_precision(ours, precision)
            logger.info("%s", advice)
    else:
        scores["coverage"] = round(sum(reply.grounded for reply in replies) / len(replies), 3)
    files = {
        _REPORT: render_evaluation(
            bot.knowledge, questions, replies, searches, advice, about
        ).encode(),
        _TABLE: _table(questions, replies).encode("utf-8-sig"),  # by which Excel knows UTF-8
        _SCORES: f"{json.dumps(scores, indent=2)}\n".encode(),
    }
    folder = epath.Path(output).expanduser()
    for name, content in (
        files | {_DIGESTS: json.dumps([*map(_digest, files.values())]).encode()}
    ).items():
        with atomic.replacing(folder / name) as draft:
            draft.write_bytes(content)
    logger.info("%s and %s are in %s", _REPORT, _TABLE, folder)
    return scores


def _for_precision(ours: Outcomes, precision: float) -> tuple[dict[str, Any], str]:
    found: dict[str, Any] = {
        "wanted": precision,
        "threshold": (threshold := ours.threshold(precision)),
    }
    if threshold is None:
        return found, f"No threshold gives a precision of {precision} on these questions."
    found |= ours.at(threshold).figures()
    return found, (
        f"A threshold of {threshold} answers {found['coverage']:.0%} of these questions, "
        f"{found['precision']:.0%} of them rightly. It was chosen on them, so on others expect as "
        f"little as {found['intervals']['precision'][0]:.0%}. To use it, give "
        f"--threshold={threshold} to serve or chat, or threshold={threshold} to Targ.load."
    )


def _table(questions: Sequence[Question], replies: Sequence[Reply]) -> str:
    """With no column named as a label is, so that it cannot be scored against itself."""
    table = csv.writer(text := io.StringIO())
    table.writerow(["place", "question", "kind", "confidence", "reply", "best match", "verdict"])
    for question, reply in zip(questions, replies, strict=True):
        asked, cited = question.dialogue.turns[-1].text, reply.evidence[:1]
        cells = [question.place, asked, reply.kind, f"{reply.confidence:.3f}", reply.text]
        cells += ["".join(one.source for one in cited), _verdict(question, reply)]
        table.writerow(map(_as_text, cells))
    return text.getvalue()


def _verdict(question: Question, reply: Reply) -> str:
    if question.answerable is None:
        return ""
    if not reply.grounded:
        return "missed" if question.answerable else "right"
    return "right" if reply.evidence[0].span.start in question.right else "wrong"


def _as_text(cell: str) -> str:
    """A spreadsheet would run it as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
