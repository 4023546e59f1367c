"""The one data model: knowledge, dialogues, their labels, and replies."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Speaker = Literal["user", "system"]
Kind = Literal["answer", "decline", "clarify", "small_talk"]
Metadata = dict[str, str | tuple[str, ...]]
Conditions = tuple[tuple[str, tuple[str, ...]], ...]  # fields, each with its allowed values


@dataclass(frozen=True, slots=True)
class Factoid:
    """The unit of selection: an FAQ, a passage of a document, or one of Doc2Dial's clauses.

    Attributes:
        text: The FAQ's answer, or the passage. A clause keeps its trailing white space, so that
            joining neighbours gives back the document's own text.
        topic: What it is about: "hotel: Acorn Guest House", "taxi", or "Pro plan > Refunds".
        source: Where it came from: "hotel/1/3", or "faq.csv, row 4".
        question: The FAQ's question, if it is one.
        name: The name by which speakers refer to the topic, if it has one: "Acorn Guest House".
        document: Its document, whose factoids stand together in reading order. Empty in a table.
        heading: Whether it is a clause that is a heading.
        headings: Those that a passage stands under, outermost first. A clause has none.
        id: Its table's, or else made when a user's files are read. Other edits leave it as it is.
        verbatim: Whether it holds steps or code, which a reply quotes whole, with their lines.
        wordings: Other ways to ask its question.
        url: Where a reader finds it.
        metadata: Its row's other columns, or its page's front matter.
    """

    text: str
    topic: str
    source: str
    question: str = ""
    name: str = ""
    document: str = ""
    heading: bool = False
    headings: tuple[str, ...] = ()
    id: str = ""
    verbatim: bool = False
    wordings: tuple[str, ...] = ()
    url: str = ""
    metadata: Metadata = field(default_factory=dict, hash=False)

    @property
    def questions(self) -> tuple[str, ...]:
        """Every wording of its question, if it has one."""
        return (self.question, *self.wordings) if self.question else ()

    @property
    def is_clause(self) -> bool:
        """Whether it is a piece of a document that may need its neighbours to answer."""
        return bool(self.document) and not self.headings

    @property
    def subject(self) -> str:
        """Its topic or, in a table that names no topics, its question."""
        return self.question if self.id and not (self.name or self.document) else self.topic

    @property
    def is_of_entity(self) -> bool:
        """Whether it is about one of a kind, as in "hotel: Acorn Guest House"."""
        return self.name not in ("", self.topic)

    @property
    def kind(self) -> str:
        """What an FAQ's topic is apart from its name: "hotel" or "taxi". Empty if only a name."""
        kind = self.topic.partition(": ")[0]
        return "" if self.document or kind == self.name else kind


Knowledge = tuple[Factoid, ...]


def documents(knowledge: Knowledge) -> dict[str, tuple[int, int]]:
    """Where each document's factoids start and stop."""
    bounds: dict[str, tuple[int, int]] = {}
    for index, factoid in enumerate(knowledge):
        if factoid.document:
            start, _ = bounds.get(factoid.document, (index, index))
            bounds[factoid.document] = (start, index + 1)
    return bounds


class Span(NamedTuple):
    """A run of neighbouring factoids, as positions in the knowledge. Both ends are included."""

    start: int
    end: int


def span_text(knowledge: Knowledge, span: Span) -> str:
    """The span's words, as they stand in the knowledge."""
    joint = "" if knowledge[span.start].is_clause else "\n"
    return joint.join(factoid.text for factoid in knowledge[span.start : span.end + 1]).strip()


class Turn(NamedTuple):
    """One utterance."""

    speaker: Speaker
    text: str


@dataclass(frozen=True, slots=True)
class Dialogue:
    """All that a prediction may read: the turns so far, and any bounds on the evidence."""

    turns: tuple[Turn, ...]
    document: str = ""
    where: Conditions = ()


@dataclass(frozen=True, slots=True)
class Label:
    """What should follow a dialogue. Only training and scoring read it.

    Attributes:
        seeks_knowledge: Whether the reply needs the knowledge.
        span: The reply's grounding, where it is known.
        reply: The reply. Empty where there is none to learn from.
        history: The grounding of the dialogue's newest turns where known, the newest last.
        corpus: Where the dialogue came from, if its benchmark says: DSTC9's "sf_spoken".
        passage: The reply's grounding as text, where the knowledge does not hold it.
    """

    seeks_knowledge: bool
    span: Span | None = None
    reply: str = ""
    history: tuple[Span | None, ...] = ()
    corpus: str = ""
    passage: str = ""


@dataclass(frozen=True, slots=True)
class Example:
    """A dialogue to be answered, under the id that its benchmark gives it."""

    id: str
    dialogue: Dialogue
    label: Label | None = None


def by_dialogue(examples: Iterable[Example]) -> list[list[Example]]:
    """Runs of examples in which each goes on from the one before, or cites more for its reply."""
    runs: list[list[Example]] = []
    for example in examples:
        last, turns = runs[-1][-1] if runs else None, example.dialogue.turns
        goes_on = last and turns[:-1][: len(last.dialogue.turns)] == last.dialogue.turns
        if last and (goes_on or (example.id, turns) == (last.id, last.dialogue.turns)):
            runs[-1].append(example)
        else:
            runs.append([example])
    return runs


@dataclass(frozen=True, slots=True)
class Split:
    """Examples in file order, and the knowledge that their spans point into."""

    knowledge: Knowledge
    examples: tuple[Example, ...]


@dataclass(frozen=True, slots=True)
class Evidence:
    """A passage that may answer the turn, and the probability that it is the one, if any is."""

    text: str
    topic: str
    source: str
    probability: float
    span: Span
    id: str = ""
    url: str = ""
    metadata: Metadata = field(default_factory=dict, hash=False)
    question: str = ""


@dataclass(frozen=True, slots=True)
class TopicAttention:
    """The paper's picture: how much each recent turn counted towards each leading topic.

    `weights[kind][turn][topic]` sums to one over the turns, which run from oldest to newest.
    """

    turns: tuple[Turn, ...]
    topics: tuple[str, ...]
    weights: dict[str, list[list[float]]]


@dataclass(frozen=True, slots=True)
class Reply:
    """The answer to a dialogue's newest turn.

    Attributes:
        text: The reply. If it is not `grounded`, one of the fixed phrases.
        grounded: Whether the turn was answered from the knowledge.
        confidence: The probability that the first evidence answers the turn.
        evidence: The likeliest passages, best first. A grounded reply rests on the first.
        attention: The turns that each topic attended to.
        seeks_knowledge: The probability that the turn is of the kind that needs the knowledge,
            where a model has been trained to tell.
        kind: An answer, a decline, a request to choose between close candidates, or small talk.
        generated: Whether a generator or writer worded it. If not, an answer quotes its evidence.
    """

    text: str
    grounded: bool
    confidence: float
    evidence: tuple[Evidence, ...]
    attention: TopicAttention
    seeks_knowledge: float | None = None
    kind: Kind = "answer"
    generated: bool = False
