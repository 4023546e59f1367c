"""Training dialogues made from the knowledge itself, for users who have few or none."""

import collections
import random
import re
from collections.abc import Sequence

from targ_jax.augmentation import phrases
from targ_jax.augmentation.paraphrases import Paraphrases, words_of
from targ_jax.data.types import Dialogue, Example, Factoid, Knowledge, Label, Span, Turn

_SHARE_SEEKING = 0.6
_CHOICE = re.compile(r"\[([^]]*)\]")


class Synthesiser:
    """Writes questions and whole dialogues from stock phrases and the knowledge's own words."""

    def __init__(self, knowledge: Knowledge, rng: random.Random) -> None:
        self._knowledge = knowledge
        self._rng = rng
        self._paraphrases = Paraphrases(knowledge, rng)
        self._uses = collections.Counter(
            word for f in knowledge for word in set(words_of(f"{f.question} {f.text}"))
        )
        by_kind = collections.defaultdict(list)
        for index, factoid in enumerate(knowledge):
            if not factoid.heading:
                by_kind[_kind(factoid)].append(index)
        self._kinds = list(by_kind.values())
        self._weights = [len(kind) ** 0.2 for kind in self._kinds]  # so that small ones are seen

    def example(self) -> Example:
        """A dialogue that ends by asking after a factoid, or by saying what none answers."""
        rng, index = self._rng, self._pick()
        factoid = self._knowledge[index]
        paraphrase = self._paraphrase(index)
        left_behind = [self._pick() for _ in range(rng.choice([0, 0, 1]))]
        if rng.random() < 0.6:
            left_behind.append(self._pick() if paraphrase is None else paraphrase)
        turns = [turn for n in left_behind for turn in self._introduction(self._knowledge[n])]
        introduced = not factoid.document and rng.random() < 0.8
        if introduced:
            turns += self._introduction(factoid)
        if rng.random() > _SHARE_SEEKING and (other := self._other_turn(factoid)):
            return Example("", Dialogue((*turns, Turn("user", other))), Label(False))
        question = Turn("user", self._question(index, paraphrase, must_name=not introduced))
        span = Span(index, index)
        return Example("", Dialogue((*turns, question)), Label(True, span, history=(span,)))

    def ask_about_topic(self, index: int, must_name: bool) -> tuple[int, str]:
        """Any FAQ of the same topic as this one, and a question that it answers."""
        index = self._paraphrases.sibling(index)
        return index, self._question(index, self._paraphrase(index), must_name)

    def _paraphrase(self, index: int) -> int | None:
        """Asked in another topic's words, a question can be placed only by its dialogue."""
        wanted = self._knowledge[index].question and self._rng.random() < 0.85
        return self._paraphrases.find(index) if wanted else None

    def _pick(self) -> int:
        return self._rng.choice(self._rng.choices(self._kinds, self._weights)[0])

    def _introduction(self, factoid: Factoid) -> list[Turn]:
        """Exchanges that make the factoid's topic the one under discussion."""
        if factoid.document:
            asked = self._say(phrases.KEYWORD_FRAMES, factoid, self._keywords(factoid.text))
            return [Turn("user", asked), Turn("system", factoid.text.strip())]
        scripts: list[tuple[Sequence[str], Sequence[str]]]
        scripts = [(phrases.USER_OPENINGS, phrases.SYSTEM_TURNS)]
        if factoid.name:
            scripts = [(phrases.USER_OPENINGS, phrases.SYSTEM_NAMINGS)] * 2
            scripts.append((phrases.USER_NAMINGS, phrases.SYSTEM_TURNS))
        user, system = self._rng.choice(scripts)
        texts = [self._say(user, factoid), self._say(system, factoid)]
        for _ in range(self._rng.choice([0, 0, 1, 1, 2, 3])):
            # A service that has no name of its own is often arranged around things that have.
            other = self._knowledge[self._pick()]
            if other.name and not factoid.name and self._rng.random() < 0.7:
                texts += [self._say(frames, other) for frames in phrases.ASIDES]
            else:
                texts += [
                    self._say(frames, factoid)
                    for frames in (phrases.OTHER_TURNS, phrases.SYSTEM_TURNS)
                ]
        return [Turn("system" if n % 2 else "user", text) for n, text in enumerate(texts)]

    def _question(self, index: int, paraphrase: int | None, must_name: bool) -> str:
        rng, factoid = self._rng, self._knowledge[index]
        if factoid.document and not factoid.question:
            opens_section = not index or self._knowledge[index - 1].topic != factoid.topic
            about = factoid.topic if opens_section and rng.random() < 0.4 else factoid.text
            return self._say(phrases.KEYWORD_FRAMES, factoid, self._keywords(about))

        model = factoid if paraphrase is None else self._knowledge[paraphrase]
        question, answer = (_without(model.name, text) for text in (model.question, model.text))
        frames: Sequence[str] = phrases.QUESTION_FRAMES
        if paraphrase is not None:
            text = question.replace(_kind(model), _kind(factoid))
        elif rng.random() < 0.5:
            frames, text = phrases.KEYWORD_FRAMES, self._keywords(f"{question} {answer}")
        else:  # a real question has only some of the FAQ's words, and some of its neighbours'
            opening = self._knowledge[self._paraphrases.sibling(index)].question.split()[:3]
            text = " ".join([*opening, self._keywords(question) or question])
        # Where an FAQ has no kind beside its name, as with "Shipping", users seldom say the name.
        chance = 0.5 if factoid.name == factoid.topic else 1.0
        if rng.random() < (chance if must_name else 0.2):
            text = f"{text.rstrip('?')} at {factoid.name or 'the ' + _kind(factoid)}?"
        elif rng.random() < 0.4:
            text = self._say(phrases.KIND_FRAMES, factoid, text.rstrip("?"))
        return self._say(frames, factoid, text)

    def _other_turn(self, factoid: Factoid) -> str:
        """Something that needs no knowledge; empty if this knowledge might answer it after all."""
        text = self._say(phrases.OTHER_TURNS, factoid)
        keywords = set(words_of(self._keywords(_without(factoid.name, factoid.question))))
        return "" if keywords and keywords <= set(words_of(text)) else text

    def _keywords(self, text: str) -> str:
        """Two to four words of the text, in order, favouring the rare."""
        words = list(dict.fromkeys(words_of(text)))
        rare = sorted(words, key=lambda word: self._uses[word] * self._rng.uniform(1, 4))
        chosen = rare[: self._rng.randint(2, 4)]
        return " ".join(word for word in words if word in chosen)

    def _say(self, frames: Sequence[str], factoid: Factoid, text: str = "") -> str:
        rng = self._rng
        frame = _CHOICE.sub(lambda options: rng.choice(options[1].split("|")), rng.choice(frames))
        return frame.format(
            text=text,
            name=factoid.name or "the centre",
            kind=_kind(factoid),
            day=rng.choice(phrases.DAYS),
            time=f"{rng.randint(6, 22)}:{rng.choice(['00', '15', '30', '45'])}",
            number=rng.randint(1, 9),
        ).strip()


def _kind(factoid: Factoid) -> str:
    return factoid.kind or "service"


def _without(name: str, text: str) -> str:
    return re.sub(rf"(?i)(the )?\b{re.escape(name)}\b", "it", text) if name else text
