"""Lets a written reply through only if it is shown to follow from its evidence, whole."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from targ_jax.data.types import Evidence
from targ_jax.generation import english
from targ_jax.generation.entailment import Entailment
from targ_jax.generation.facts import missing_facts, missing_names
from targ_jax.generation.omissions import exchanges, omission
from targ_jax.retrieval.words import spelling

MAX_REPLY_LETTERS = 2000
_LIKELY, _SURE = 0.5, 0.7  # of a statement, and of a yes or no
_COURTESY = "Sorry to hear that. I am happy to help. Let me know if you need anything else."


class Claim(NamedTuple):
    reply: str
    turn: str  # that it answers
    evidence: Evidence
    may_be_partial: bool = False  # as in Doc2Dial, whose agents ask back about one condition


class _Test(NamedTuple):
    """It passes if any one of the premises makes the hypothesis true or, if so asked, false."""

    premises: Sequence[str]
    hypothesis: str
    holds: bool = True
    least: float = _LIKELY


@dataclasses.dataclass
class Verifier:
    entailment: Entailment

    def first_true(self, options: Mapping[int, Sequence[Claim]]) -> dict[int, str]:
        """The first reply of each that passes, if any does. Later ones are checked only then."""
        passed: dict[int, str] = {}
        for rank in range(max(map(len, options.values()), default=0)):
            claims = {n: own[rank] for n, own in options.items() if own[rank:] and n not in passed}
            faults = zip(claims, self.faults(list(claims.values())), strict=True)
            passed |= {number: claims[number].reply for number, fault in faults if not fault}
        return passed

    def faults(self, claims: Sequence[Claim]) -> list[str]:
        """Why each fails, or nothing. The model is asked no more than it takes to tell."""
        faults = list(map(_plain_fault, claims))
        waiting = {n: list(_tests(claim)) for n, claim in enumerate(claims) if not faults[n]}
        while waiting := {n: tests for n, tests in waiting.items() if tests and not faults[n]}:
            firsts = [tests.pop(0) for tests in waiting.values()]
            found = self.entailment.judge([(test.premises[0], test.hypothesis) for test in firsts])
            for number, test, (follows, contradicts) in zip(waiting, firsts, found, strict=True):
                if (follows if test.holds else contradicts) >= test.least:
                    continue
                if test.premises[1:] and contradicts < _LIKELY:
                    waiting[number].insert(0, test._replace(premises=test.premises[1:]))
                else:
                    faults[number] = f"not shown to be {str(test.holds).lower()}: {test.hypothesis}"
        return faults


def _plain_fault(claim: Claim) -> str:
    reply, evidence = claim.reply, claim.evidence
    if not spelling(reply) or len(reply) > MAX_REPLY_LETTERS:
        return "is empty or too long"
    cited = "\n".join([evidence.topic, evidence.question, evidence.text, evidence.url])
    if invented := missing_facts(reply, cited):
        return f"states {min(invented)}"
    said, given = english.statements(reply), english.points(evidence.text)
    affirmed = (one for one in said if not english.denies(one))
    if named := [name for one in affirmed for name in missing_names(one, cited, claim.turn)]:
        return f"names {min(named)}"
    if exchanges(said, given, evidence.topic):
        return "exchanges two things"
    lost = (
        ""
        if claim.may_be_partial or not given
        else omission(said, given, claim.turn, evidence.topic)
    )
    return lost and f"leaves out {lost}"


def _tests(claim: Claim) -> Iterator[_Test]:
    evidence, said = claim.evidence, english.statements(claim.reply)
    whole = f"{evidence.topic}. {evidence.question} {evidence.text}"
    says_yes, words = english.opening(claim.reply)[0], spelling(evidence.text)
    if says_yes is not None and spelling(claim.reply)[: len(words)] != words:  # if no quotation
        turn = english.sentences(claim.turn) or [""]
        asked = next((one for one in reversed(turn) if one.endswith("?")), turn[-1])
        yield _Test([" ".join(said) or whole], english.as_statement(asked), says_yes, _SURE)
    quoted = [spelling(one) for one in english.statements(evidence.text)]
    unquoted = [statement for statement in said if spelling(statement) not in quoted]
    for statement in unquoted:
        yield _Test([evidence.text, whole, *[_COURTESY][: len(said) > 1]], statement)
