"""Answers dialogues from a body of knowledge. A framework supplies the tensor arithmetic."""

import contextlib
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tqdm import tqdm

from targ_jax import model_folder
from targ_jax.backend import Backend
from targ_jax.data.files import PathLike
from targ_jax.data.messages import Turns, as_dialogue
from targ_jax.data.types import Dialogue, Evidence, Factoid, Knowledge, Reply
from targ_jax.encoding.packing import groups
from targ_jax.errors import TargError
from targ_jax.generation import writing
from targ_jax.generation.endpoint import Endpoint
from targ_jax.options import Options
from targ_jax.parts import Framework, Parts
from targ_jax.reading.knowledge import Paths, Reading, as_list, read_files
from targ_jax.retrieval.filters import as_conditions
from targ_jax.settings import DEFAULT_ENCODER

Source = Paths | Sequence[Factoid]
Where = Mapping[str, Any] | None

_DIALOGUES_AT_ONCE = 2048


class Responder:
    """Knowledge, the search of it, and any trained model. Safe to use from several threads.

    Attributes:
        reading: Which of the files were read, and what was skipped and why.
        paths: The files and folders that the knowledge was read from.
        detection_threshold: A turn with less `confidence` is not answered. It may be changed.
    """

    def __init__(
        self,
        framework: Framework,
        model: PathLike | None,
        knowledge: Source | None,
        options: Options,
    ) -> None:
        if model is None and knowledge is None:
            raise TargError("give knowledge to answer from, a model, or both")
        if model is not None and options.encoder is not None:
            raise TargError("a model has its own encoder, so give one or the other")
        if model is None and options.revision:
            raise TargError("a revision goes with a model; for an encoder, give NAME@REVISION")
        if not 0 <= (options.threshold or 0) <= 1:
            raise TargError(f"threshold is {options.threshold}, but must be from 0 to 1")
        self._options, self._process = options, os.getpid()
        self._answering, self._updating = threading.Lock(), threading.Lock()
        writer = options.writer
        self.writer = writer if callable(writer) or writer is None else Endpoint(str(writer))
        self.reading, self.paths = (Reading(), []) if knowledge is None else self._read(knowledge)
        opening = contextlib.nullcontext() if model is None else None
        with opening or model_folder.reading(model or "", options.revision) as folder:
            if folder and knowledge is None:
                self.reading = Reading(model_folder.stored_knowledge(folder))
            self.parts = Parts(framework, folder, options)
        self.selector = self.parts.selector(self.reading.knowledge, None)
        own, given = self.parts.manifest.detection_threshold, options.threshold
        self.detection_threshold = own if given is None else given

    @property
    def knowledge(self) -> Knowledge:
        """The factoids that it answers from. To assign to it is to `update`."""
        return self.selector.knowledge

    @knowledge.setter
    def knowledge(self, knowledge: Source) -> None:
        self.update(knowledge)

    @property
    def backend(self) -> Backend | None:
        """A trained model's arithmetic."""
        return self.parts.backend

    def respond(self, turns: Turns, document: str = "", *, where: Where = None) -> Reply:
        """Answers the newest turn.

        Args:
            turns: A question; or strings by alternating speakers, the user's last; or messages
                with `role` and `content`.
            document: Restricts the evidence to one document of the knowledge.
            where: Restricts it to factoids whose fields have these values: `{"plan": "Pro"}`.
        """
        return self.respond_all([as_dialogue(turns, document, as_conditions(where))])[0]

    def respond_all(
        self, dialogues: Sequence[Turns | Dialogue], *, where: Where = None
    ) -> list[Reply]:
        """Answers many dialogues, in order, much faster than one by one."""
        return self._answer(dialogues, where, seeking=None)

    def predict(self, dialogues: Sequence[Turns | Dialogue]) -> list[Reply]:
        """The same as a benchmark asks: a turn that seeks the knowledge is never declined."""
        return self._answer(dialogues, None, self.parts.manifest.seeking_threshold)

    def search(
        self, turns: Turns, k: int = 10, where: Where = None, document: str = ""
    ) -> list[Evidence]:
        """Up to `k` passages for the newest turn, best first, whether or not any answers it."""
        return self.search_all([as_dialogue(turns, document)], k, where)[0]

    def search_all(
        self, dialogues: Sequence[Turns | Dialogue], k: int = 10, where: Where = None
    ) -> list[list[Evidence]]:
        """The same for many dialogues, in order."""
        if not isinstance(k, int) or k < 1:
            raise TargError(f"k is {k!r}, but must be 1 or more")
        each = groups(self._checked(dialogues, where), _DIALOGUES_AT_ONCE)
        with self._holding(self._answering):
            return [found for group in each for found in self.selector.search(group, k)]

    def update(self, knowledge: Source | None = None) -> None:
        """Replaces the knowledge, by default with what its files now hold.

        Only what has changed is encoded, and other threads get replies meanwhile. If the new
        knowledge is bad, or a file that was read can no longer be, the old knowledge stays.
        """
        with self._holding(self._updating):
            if knowledge is None and not self.paths:
                raise TargError("the knowledge did not come from files, so give the new knowledge")
            reading, paths = self._read(self.paths if knowledge is None else knowledge)
            if lost := sorted(reading.failed.keys() & set(self.reading.read)):
                raise TargError(reading.failed[lost[0]])
            self.selector = self.parts.selector(reading.knowledge, self.selector)
            self.reading, self.paths = reading, paths

    def settings(self) -> dict[str, Any]:
        """What its replies depend on, besides the model and the knowledge."""
        options, search = self._options, self.parts.manifest.search
        encoder = "the model's" if self.parts.is_stored else options.encoder or DEFAULT_ENCODER
        return {
            "passages": len(self.knowledge),
            "encoder": str(encoder),
            "threshold": self.detection_threshold,
            "worded_by": "a writer" if self.writer else f"{search.beams} beams" if search else None,
        }

    def warm_up(self, at_once: int = 1) -> None:
        """Compiles now all that so many dialogues can need, so that no later turn waits for it."""
        with self._holding(self._answering):
            choice = self.selector.warm_up(at_once)
            if self.parts.verifier:
                self.parts.verifier.entailment.warm_up()
                if self.parts.generator:
                    self.parts.generator.warm_up(choice, at_once)

    def _checked(self, dialogues: Sequence[Turns | Dialogue], where: Where) -> list[Dialogue]:
        if isinstance(dialogues, str | Mapping):
            raise TargError("this takes a list of dialogues; for one, call respond or search")
        conditions, phrases = as_conditions(where), self.parts.phrases
        return [phrases.with_choice(as_dialogue(one, where=conditions)) for one in dialogues]

    def _answer(
        self, dialogues: Sequence[Turns | Dialogue], where: Where, seeking: float | None
    ) -> list[Reply]:
        checked = self._checked(dialogues, where)
        replies: list[Reply] = []
        with tqdm(total=len(checked), unit="turn", disable=not self._options.progress) as bar:
            for group in groups(checked, _DIALOGUES_AT_ONCE):
                replies += self._replies(group, seeking, bar)
                bar.update(len(replies) - bar.n)
        return replies

    def _replies(
        self, dialogues: Sequence[Dialogue], seeking: float | None, bar: tqdm
    ) -> list[Reply]:
        selector, generator, verifier = self.selector, self.parts.generator, self.parts.verifier
        knowledge, drafts = selector.knowledge, {}
        with self._holding(self._answering):
            choices = selector.choose(dialogues, self.detection_threshold, seeking)
            if generator and verifier:
                drafts = generator.drafts(knowledge, dialogues, choices, bar.update)
        replies = [choice.reply for choice in choices]
        if self.writer:  # which may be slow, so other threads go on meanwhile
            drafts = writing.drafts(self.writer, knowledge, dialogues, replies)
        if verifier and drafts:
            with self._answering:
                return writing.verified(verifier, knowledge, dialogues, replies, drafts)
        return replies

    def _read(self, given: Source) -> tuple[Reading, list[PathLike]]:
        items: list[Any] = as_list(given)  # type: ignore[arg-type]
        if items and all(isinstance(item, str | os.PathLike) for item in items):
            options = self._options
            return read_files(items, options.strict, options.columns, options.encoding), items
        if not all(isinstance(item, Factoid) for item in items):
            raise TargError("the knowledge must be a path, a list of paths or a list of Factoid")
        if all(factoid.heading for factoid in items):
            raise TargError("the knowledge is empty")
        return Reading(tuple(items)), []

    @contextlib.contextmanager
    def _holding(self, lock: threading.Lock) -> Iterator[None]:
        if os.getpid() != self._process:  # its threads and locks did not come along
            raise TargError("it was loaded before this process forked; load it in each process")
        with lock:
            yield
