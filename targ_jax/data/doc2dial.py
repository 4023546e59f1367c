"""The files of Doc2Dial: documents cut into spans, and dialogues whose turns cite them."""

import re
from collections.abc import Iterator
from typing import Generic, Literal, TypeVar

from etils import epath
from msgspec import Struct

from targ_jax.data.files import PathLike, read_json
from targ_jax.data.types import Dialogue, Example, Factoid, Knowledge, Label, Span, Split, Turn
from targ_jax.errors import TargError

DOCUMENTS = "doc2dial_doc.json"
WITH_UNSEEN = "doc2dial_doc_with_unseen.json"  # of the shared task's test phase
_TEST_PHASES = ("doc2dial_dial_testdev.json", "doc2dial_dial_finaltest.json")


class _Span(Struct):
    start_sp: int
    title: str = ""


class _Document(Struct):
    doc_text: str
    spans: dict[str, _Span]


class _DocumentFile(Struct):
    doc_data: dict[str, dict[str, _Document]]


class _Reference(Struct):
    sp_id: str | int


class _Turn(Struct):
    turn_id: int
    role: Literal["user", "agent"]
    utterance: str


class _LabelledTurn(_Turn):
    references: list[_Reference]


_AnyTurn = TypeVar("_AnyTurn", bound=_Turn)


class _Dialogue(Struct, Generic[_AnyTurn]):
    dial_id: str
    turns: list[_AnyTurn]


class _DialogueFile(Struct, Generic[_AnyTurn]):
    dial_data: dict[str, dict[str, list[_Dialogue[_AnyTurn]]]]


def split_files(split: str) -> tuple[str, str]:
    """The names of the files that hold a split's documents and dialogues."""
    return DOCUMENTS, f"doc2dial_dial_{split}.json"


def read_knowledge(path: PathLike) -> Knowledge:
    """The spans of a `doc2dial_doc.json`, each document's in reading order."""
    knowledge = tuple(
        factoid
        for domain, documents in read_json(path, _DocumentFile).doc_data.items()
        for doc_id, document in documents.items()
        for factoid in _factoids(f"{domain}/{doc_id}", document)
    )
    if not knowledge:
        raise TargError(f"{path}: holds no documents")
    return knowledge


def read_split(data_dir: PathLike, split: str, *, labelled: bool) -> Split:
    """A split from the folder of Doc2Dial's files."""
    return read_dialogue_file(epath.Path(data_dir) / split_files(split)[1], labelled=labelled)


def read_dialogue_file(path: PathLike, *, labelled: bool) -> Split:
    """An example for each agent turn that has a turn before it. The documents lie beside `path`.

    A test phase's file withholds the reply to each dialogue's last turn. Read without labels, it
    gives an example for that turn alone.
    """
    shape: type[_DialogueFile] = _DialogueFile[_LabelledTurn] if labelled else _DialogueFile[_Turn]
    file = read_json(path, shape)
    dialogues = [
        (f"{domain}/{doc_id}", dialogue)
        for domain, documents in file.dial_data.items()
        for doc_id, group in documents.items()
        for dialogue in group
    ]
    beside, unseen = map(epath.Path(path).with_name, (DOCUMENTS, WITH_UNSEEN))
    is_test = "test" in epath.Path(path).stem or not beside.exists()
    beside = unseen if is_test and unseen.exists() else beside
    knowledge = read_knowledge(beside)
    documents = {factoid.document for factoid in knowledge}
    positions = {factoid.source: index for index, factoid in enumerate(knowledge)}
    withheld = not labelled and (
        epath.Path(path).name in _TEST_PHASES
        or all(turn.role == "user" for _, dialogue in dialogues for turn in dialogue.turns[-1:])
    )

    examples: dict[str, Example] = {}
    for document, dialogue in dialogues:
        place = f"{path}, dialogue {dialogue.dial_id}"
        if not dialogue.turns:
            raise TargError(f"{place}: has no turns")
        if document not in documents:
            raise TargError(f"{place}: its document {document!r} is not in {beside.name}")
        spans = tuple(
            _cited(turn, document, positions, place)
            for turn in dialogue.turns
            if isinstance(turn, _LabelledTurn)
        )
        for example in _examples(dialogue, document, spans, withheld):
            if examples.setdefault(example.id, example) is not example:
                raise TargError(f"{place}: the id {example.id} occurs twice")
    if not examples:
        raise TargError(f"{path}: holds no turn to answer")
    return Split(knowledge, tuple(examples.values()))


def _factoids(name: str, document: _Document) -> Iterator[Factoid]:
    spans = sorted(document.spans.items(), key=lambda item: item[1].start_sp)
    # A span runs up to the next one, so that neighbours join to the document's own text.
    ends = [*(span.start_sp for _, span in spans[1:]), len(document.doc_text)]
    for (span_id, span), end in zip(spans, ends, strict=False):
        text = document.doc_text[span.start_sp : end]
        heading = re.fullmatch(r"\n.*\n *", text, re.DOTALL) is not None
        yield Factoid(text, span.title, _source(name, span_id), document=name, heading=heading)


def _source(document: str, span_id: str | int) -> str:
    return f"{document}, span {span_id}"


def _cited(turn: _LabelledTurn, document: str, positions: dict[str, int], at: str) -> Span | None:
    try:
        cited = [positions[_source(document, reference.sp_id)] for reference in turn.references]
    except KeyError as error:
        raise TargError(f"{at}, turn {turn.turn_id}: cites {error}, which is absent") from error
    return Span(min(cited), max(cited)) if cited else None


def _examples(
    dialogue: _Dialogue, document: str, spans: tuple[Span | None, ...], withheld: bool
) -> Iterator[Example]:
    turns = tuple(
        Turn("user" if turn.role == "user" else "system", turn.utterance) for turn in dialogue.turns
    )
    answered = [index for index in range(1, len(turns)) if turns[index].speaker == "system"]
    for index in [len(turns)] if withheld else answered:
        yield Example(
            id=f"{dialogue.dial_id}_{dialogue.turns[index - 1].turn_id}",
            dialogue=Dialogue(turns[:index], document),
            label=Label(True, spans[index], turns[index].text, spans[:index]) if spans else None,
        )
