"""A run's `report.html`: one file that runs no script and fetches nothing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element

from targ_jax.data.types import Reply, Split
from targ_jax.report.cases import sample_replies, worst_errors
from targ_jax.report.curves import loss_curves
from targ_jax.report.markup import element, serialise
from targ_jax.report.scores import breakdowns, score_tables

_STYLE = """
body { max-width: 1180px; margin: 2rem auto; padding: 0 1.5rem; color: #1f2937; background: white;
       font: 15px/1.45 system-ui, Helvetica, Arial, sans-serif; }
h1, article, .note { overflow-wrap: anywhere; }
h2 { margin: 2.5rem 0 .3rem; padding-bottom: .3rem; border-bottom: 2px solid #e5e7eb; }
h4 { margin: .6rem 0 0; }
h5 { margin: 0 0 .2rem; font-size: 14px; }
small, summary, .note { color: #5b6472; }
.note { margin: .3rem 0 .8rem; }
small, blockquote b, blockquote i { display: block; }
section { display: flex; flex-wrap: wrap; align-items: start; gap: 1rem 2.5rem; overflow-x: auto; }
section > article, section > h4 { width: 100%; box-sizing: border-box; }
svg { max-width: 100%; height: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .7rem; border-bottom: 1px solid #e5e7eb; text-align: right; }
th { background: #f3f4f6; white-space: nowrap; }
th:first-child, td:first-child, .prose * { text-align: left; }
article { padding: 1rem; border: 1px solid #d8dce2; border-radius: 8px; font-size: 14px; }
article > div { display: grid; grid-template-columns: repeat(auto-fit, minmax(260px, 1fr));
                gap: 1.5rem; }
article p { margin: .35rem 0; }
article p b { color: #5b6472; font-size: 11px; text-transform: uppercase; }
blockquote { margin: .4rem 0; padding: .5rem .7rem; background: #f5f7fa;
             border-left: 3px solid #93b4e8; }
summary { margin-top: .5rem; cursor: pointer; }
"""


def render_report(
    title: str,
    records: Sequence[Mapping[str, Any]],
    results: Mapping[str, tuple[Split, Sequence[Reply]]],
    scores: Mapping[str, Mapping[str, Any]],
    about: Mapping[str, Any] | None = None,
) -> str:
    """The page. A part with nothing to show is left out.

    Args:
        title: The run's name.
        records: The lines of `metrics.jsonl`.
        results: Each evaluated split and the replies to its examples, by the split's name.
        scores: Each split's scores, flat or by task, by the split's name.
        about: The model, data and settings.
    """
    return page(
        title,
        about or {},
        *section("Scores", "Over the whole of each split.", score_tables(scores)),
        *section("Losses", "Lower is better.", loss_curves(records)),
        *(part for name, result in results.items() for part in _split_sections(name, *result)),
    )


def page(title: str, about: Mapping[str, Any], *content: Element) -> str:
    head = element(
        "head",
        element("meta", charset="utf-8"),
        element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        element("title", title),
        element("style", _STYLE),
    )
    facts = "; ".join(f"{name}: {value}" for name, value in about.items() if value is not None)
    body = element("body", element("h1", title), element("p", facts, class_="note"), *content)
    return f"<!DOCTYPE html>\n{serialise(element('html', head, body, lang='en'))}\n"


def _split_sections(name: str, split: Split, replies: Sequence[Reply]) -> Iterator[Element]:
    yield from section(
        f"Scores by domain and source: {name}",
        "A turn has the domain of its gold passage. Selection is scored whether or not it was"
        " answered, and bleu is corpus SacreBLEU from 0 to 1, unlike the official scores.",
        breakdowns(split, replies),
    )
    yield from section(
        f"Sample replies: {name}",
        "In a heat map, each topic's column shares a weight of one among the turns."
        " Point at a shortened turn or topic to read all of it.",
        sample_replies(split, replies),
    )
    yield from section(
        f"Worst errors: {name}",
        "The most confident errors of each kind.",
        worst_errors(split, replies),
    )


def section(heading: str, note: str, content: Iterable[Element]) -> Iterator[Element]:
    if parts := list(content):
        yield element("h2", heading)
        yield element("p", note, class_="note")
        yield element("section", *parts)
