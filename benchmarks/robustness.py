"""Scores a model on a split as it is, and as a speech recogniser might have written it."""

import argparse
import dataclasses
import functools
import random
import re
from collections.abc import Callable, Iterable, Sequence

from benchmarks.common import model_and_split
from targ_jax.data.files import PathLike, read_json_lines
from targ_jax.data.types import Split, Turn
from targ_jax.evaluation.headline import score_replies
from targ_jax.report.tables import markdown

_FILLERS = ("uh", "um", "er", "like", "you know", "i mean", "well", "so")
_FILLER_CHANCE = 0.06  # before each word
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_ROUND = "twenty thirty forty fifty sixty seventy eighty ninety"
_ONES, _TENS = _SMALL.split(), _ROUND.split()


class Mangler:
    """Lower case, no punctuation, fillers and numbers as words.

    Of the names that a turn holds, a third lose or change a letter and a third are shortened.
    """

    def __init__(self, names: Iterable[str]) -> None:
        spoken = sorted({_unpunctuated(name) for name in names if name}, key=lambda s: (-len(s), s))
        self._names = re.compile(rf"\b(?:{'|'.join(spoken)})\b" if spoken else "(?!)")

    def __call__(self, turn: Turn) -> Turn:
        rng = random.Random(turn.text)  # a turn sounds the same in every history that holds it
        text = self._names.sub(lambda name: _misheard(name[0], rng), _unpunctuated(turn.text))
        words = []
        for word in re.sub(r"\d+", lambda digits: f" {_spelt(digits[0])} ", text).split():
            words += [rng.choice(_FILLERS), word] if rng.random() < _FILLER_CHANCE else [word]
        return Turn(turn.speaker, " ".join(words))


def _unpunctuated(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower().replace("'", "")))


def _misheard(name: str, rng: random.Random) -> str:
    fault, words = rng.randrange(3), name.removeprefix("the ").split()
    if fault == 0:
        place = rng.choice([place for place, letter in enumerate(name) if letter != " "])
        return name[:place] + rng.choice(["", *"aeiost"]) + name[place + 1 :]
    return " ".join(words[: -(-len(words) // 2)]) if fault == 1 else name


def _spelt(digits: str) -> str:
    if len(digits) > 2:
        return " ".join(_ONES[int(digit)] for digit in digits)
    tens, ones = divmod(int(digits), 10)
    return _ONES[int(digits)] if tens < 2 else f"{_TENS[tens - 2]} {_ONES[ones] if ones else ''}"


def transcribed(split: Split, file: PathLike) -> tuple[Split, Callable[[Turn], Turn]]:
    """The examples whose user turns all have transcripts, and what gives a turn's."""
    pairs = (pair for _, pair in read_json_lines(file, tuple[str, str]))
    heard = {Turn("user", written): Turn("user", text) for written, text in pairs}
    examples = tuple(
        example
        for example in split.examples
        if all(turn in heard for turn in example.dialogue.turns if turn.speaker == "user")
    )
    return Split(split.knowledge, examples), lambda turn: heard.get(turn, turn)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transcripts", help="from benchmarks.speech; else noise is made by rule")
    bot, split, arguments = model_and_split(parser, argv, generate=False)
    mangle: Callable[[Turn], Turn]
    if arguments.transcripts:
        split, mangle = transcribed(split, arguments.transcripts)
    else:
        mangle = functools.cache(Mangler(factoid.name for factoid in split.knowledge))
    clean = [example.dialogue for example in split.examples]
    messy = [dataclasses.replace(one, turns=tuple(map(mangle, one.turns))) for one in clean]
    rows = []
    for name, dialogues in (("as written", clean), ("as heard", messy)):
        replies = bot.predict(dialogues)
        scores = score_replies(split, replies)
        declined = [
            not reply.grounded
            for example, reply in zip(split.examples, replies, strict=True)
            if example.label and not example.label.seeks_knowledge
        ]
        figures = scores["detection_f1"], scores["r@1"], sum(declined) / max(len(declined), 1)
        rows.append([name, *(f"{figure:.3f}" for figure in figures)])
    print(markdown(["Turns", "Detection F1", "R@1 of seeking turns", "Others declined"], rows))


if __name__ == "__main__":
    main()
