"""Counts the model-written, model-labelled replies of each kind that the verifier lets through."""

import argparse
import collections
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from targ_jax.data.files import read_json_lines
from targ_jax.data.types import Evidence, Span
from targ_jax.devices import Devices, keep_compilations
from targ_jax.encoding.hub import resolve
from targ_jax.generation.entailment import Entailment
from targ_jax.generation.verifier import Claim, Verifier
from targ_jax.jax_encoder import open_encoder
from targ_jax.report.tables import markdown
from targ_jax.settings import DEFAULT_VERIFIER


class _False(msgspec.Struct):
    kind: str
    text: str


class _Case(msgspec.Struct):
    topic: str
    question: str
    evidence: str
    turn: str
    true: list[str]
    false: list[_False]


def claims(name: str) -> Iterator[tuple[str, Claim]]:
    for _, case in read_json_lines(Path(__file__).with_name(f"{name}.jsonl"), _Case):
        cited = Evidence(case.evidence, case.topic, "", 1, Span(0, 0), question=case.question)
        yield from (("true", Claim(text, case.turn, cited)) for text in case.true)
        yield from ((one.kind, Claim(one.text, case.turn, cited)) for one in case.false)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", default="held_out", choices=["held_out", "tuning"])
    parser.add_argument("--verifier", default=DEFAULT_VERIFIER)
    arguments = parser.parse_args(argv)

    keep_compilations()
    folder = resolve(arguments.verifier, is_encoder=False)
    verifier = Verifier(Entailment(folder, open_encoder(folder, Devices())))
    kinds, every = zip(*claims(arguments.set), strict=True)
    passed = collections.defaultdict(list)
    for kind, fault in zip(kinds, verifier.faults(every), strict=True):
        for row in ["true"] if kind == "true" else ["false", f"false: {kind}"]:
            passed[row].append(not fault)
    rows = [[row, str(len(own)), str(sum(own))] for row, own in sorted(passed.items())]
    print(markdown(["Replies", "Count", "Passed"], rows))


if __name__ == "__main__":
    main()
