"""Counts DSTC9 replies that say yes where their own evidence says no, or the reverse.

The judge is a natural language inference model, which shares nothing with the rule that guards our
replies. It reads the FAQ answer that a system cited and the statements of that system's reply.
"""

import argparse
import functools
import re
from collections.abc import Sequence
from pathlib import Path

import torch
import transformers

from targ_jax.data import dstc9
from targ_jax.devices import product_dtype
from targ_jax.report.tables import markdown

JUDGE = "cross-encoder/nli-deberta-v3-xsmall"


def statements(reply: str) -> str:
    """The reply without its questions, such as a closing "Shall I book it?"."""
    sentences = re.split(r"(?<=[.!?])\s+", reply.strip())
    return " ".join(one for one in sentences if not one.endswith("?")) or reply


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--knowledge", required=True, help="a knowledge.json")
    parser.add_argument("predictions", nargs="+", type=Path, help="files in labels.json's form")
    arguments = parser.parse_args(argv)

    answers = {faq.source: faq.text for faq in dstc9.read_knowledge(arguments.knowledge)}
    dtype = getattr(torch, product_dtype("auto"))
    judge = transformers.pipeline("text-classification", JUDGE, dtype=dtype, batch_size=16)

    @functools.cache
    def pairs(path: Path) -> list[tuple[str, str]]:
        return [
            (answers[entry.knowledge[0].source], statements(entry.response))
            for entry in dstc9.read_entries(path)
            if entry.target and entry.knowledge and entry.response
        ]

    distinct = {pair for path in arguments.predictions for pair in pairs(path)}
    ordered = sorted(distinct, key=lambda pair: (len(pair[0] + pair[1]), pair))
    verdicts = judge([{"text": answer, "text_pair": reply} for answer, reply in ordered])
    wrong = {p for p, one in zip(ordered, verdicts, strict=True) if one["label"] == "contradiction"}
    rows = []
    for path in arguments.predictions:
        count, total = sum(pair in wrong for pair in pairs(path)), len(pairs(path))
        rows.append([str(path), str(total), f"{count} ({count / total:.1%})"])
    print(markdown(["Predictions", "Replies", "That contradict their evidence"], rows))


if __name__ == "__main__":
    main()
