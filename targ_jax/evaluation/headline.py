"""A few figures that suit any labelled examples, whichever benchmark they come from."""

from collections.abc import Sequence
from statistics import fmean

from targ_jax.data.types import Knowledge, Reply, Span, Split, span_text
from targ_jax.evaluation import metrics


def score_replies(split: Split, replies: Sequence[Reply]) -> dict[str, float]:
    """Figures from 0 to 1. One that the labels cannot support is left out.

    "detection_f1" covers every labelled turn. "r@1", "mrr@5", "span_em" and "span_f1" cover those
    with a known span, detected or not, and "bleu" (corpus SacreBLEU) those with a reply.
    """
    pairs = [(e.label, reply) for e, reply in zip(split.examples, replies, strict=True) if e.label]
    scores = {}
    if positives := sum(label.seeks_knowledge + reply.grounded for label, reply in pairs):
        found = sum(label.seeks_knowledge and reply.grounded for label, reply in pairs)
        scores["detection_f1"] = 2 * found / positives
    if turns := [
        selection_figures(split.knowledge, label.span, r) for label, r in pairs if label.span
    ]:
        scores |= {name: fmean(turn[name] for turn in turns) for name in turns[0]}
    if texts := [(reply.text, label.reply) for label, reply in pairs if label.reply]:
        predicted, references = zip(*texts, strict=True)
        scores["bleu"] = metrics.corpus_bleu(predicted, references) / 100
    return scores


def is_right(knowledge: Knowledge, chosen: Span, gold: Span) -> bool:
    """Clauses must be exactly those cited. A passage is chosen alone, so any cited one will do."""
    if knowledge[gold.start].is_clause:
        return chosen == gold
    return gold.start <= chosen.start <= gold.end


def selection_figures(knowledge: Knowledge, gold: Span, reply: Reply) -> dict[str, float]:
    hits = [is_right(knowledge, evidence.span, gold) for evidence in reply.evidence[:5]]
    best = reply.evidence[0].text if reply.evidence else ""
    exact, f1 = metrics.span_overlap(best, span_text(knowledge, gold))
    return {
        "r@1": any(hits[:1]),
        "mrr@5": metrics.reciprocal_rank(hits),
        "span_em": exact,
        "span_f1": f1,
    }
