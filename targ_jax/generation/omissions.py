"""What entailment is blind to: a reply that leaves something out, or exchanges two things."""

import bisect
import collections
import itertools
from collections.abc import Sequence

from targ_jax.generation.english import FUNCTION_WORDS, asks_yes_or_no, denies, goes_on, limits
from targ_jax.generation.facts import missing_facts
from targ_jax.retrieval.words import STEM_LETTERS, spelling

_PHRASE_WORDS = 3  # so many dropped in a row say something of their own


def omission(said: Sequence[str], evidence: Sequence[str], turn: str, topic: str) -> str:
    """What these statements drop from those of the evidence's sentences that matter.

    Those are the ones that they draw on, any between those, the one that is most like the turn,
    any that denies something of what they speak of, and the other steps of their sequence.
    """
    reply = " ".join(said)
    written, asked = set(_words(reply)), set(_words(turn))
    words = [set(_words(sentence)) for sentence in evidence]
    counts = collections.Counter(word for own in words for word in own)
    drawn = [{word for word in own & written if counts[word] == 1} for own in words]
    used = [number for number, own in enumerate(drawn) if len(own) >= min(len(words[number]), 2)]
    needed = {*range(min(used, default=0), max(used, default=-1) + 1)}
    needed.add(max(range(len(words)), key=lambda n: (len(words[n] & asked), n in used)))
    needed |= {n for n, own in enumerate(words) if denies(evidence[n]) and own & written & asked}
    sequences = list(itertools.accumulate(not goes_on(sentence) for sentence in evidence))
    begun = {sequences[number] for number in needed}
    needed = {number for number, sequence in enumerate(sequences) if sequence in begun}
    known = written | asked | set(_words(topic))
    for number in sorted(needed):
        if lost := {fact for fact in missing_facts(evidence[number], reply) if " " not in fact}:
            return min(lost)
        if lost := limits(evidence[number]) - limits(reply):
            return min(lost)
        runs = itertools.groupby(_words(evidence[number]), known.__contains__)
        gap = max((len(list(run)) for is_kept, run in runs if not is_kept), default=0)
        # Asked whether one card is taken, a reply need not list the others.
        if (
            not said
            or (gap >= _PHRASE_WORDS and not asks_yes_or_no(turn))
            or (len(evidence) > 1 and not drawn[number])
        ):
            return repr(evidence[number])
    return ""


def exchanges(said: Sequence[str], evidence: Sequence[str], topic: str) -> bool:
    """Whether two things have changed places. Rewording moves whole phrases, and does neither:

    interleave the words of two sentences, or put three words of one in reverse order.
    """
    ours = [word for word in _words(" ".join(said)) if word not in _words(topic)]
    theirs = [(number, word) for number, one in enumerate(evidence) for word in _words(one)]
    counts = collections.Counter(ours), collections.Counter(word for _, word in theirs)
    places = {word: (number, place) for place, (number, word) in enumerate(theirs)}
    shared = [places[word] for word in ours if counts[0][word] == counts[1][word] == 1]
    runs = [list(run) for _, run in itertools.groupby(shared, lambda one: one[0])]
    return len(runs) > len(dict(shared)) or any(_longest_fall(run) >= 3 for run in runs)


def _longest_fall(run: Sequence[tuple[int, int]]) -> int:
    ends: list[int] = []
    for _, place in run:
        slot = bisect.bisect_left(ends, -place)
        ends[slot : slot + 1] = [-place]
    return len(ends)


def _words(text: str) -> list[str]:
    words = (word for word in spelling(text.replace("-", " ")) if word not in FUNCTION_WORDS)
    return [word.removesuffix("s")[:STEM_LETTERS] for word in words]
