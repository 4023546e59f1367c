"""Answers dialogues from a body of knowledge. A framework supplies the tensor arithmetic."""

import dataclasses
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from tqdm import tqdm

from targ_jax import model_folder
from targ_jax.backend import Backend
from targ_jax.data.files import PathLike
from targ_jax.data.messages import Turns, as_dialogue
from targ_jax.data.types import Dialogue, Knowledge, Reply
from targ_jax.encoding.hub import resolve
from targ_jax.encoding.packing import groups
from targ_jax.encoding.tokens import Tokenizer
from targ_jax.errors import TargError
from targ_jax.generation.generator import Generator
from targ_jax.model_folder import Manifest
from targ_jax.reading.knowledge import Reading, read_files, read_knowledge
from targ_jax.retrieval.embedder import Embedder
from targ_jax.retrieval.retriever import Retriever, Weights
from targ_jax.selection.candidates import Candidates
from targ_jax.selection.correction import Correction, familiar
from targ_jax.selection.selector import Selector
from targ_jax.settings import DEFAULT_ENCODER

_DIALOGUES_AT_ONCE = 2048


class Responder:
    """Knowledge, the search of it, and any trained model. Safe to use from several threads.

    Attributes:
        knowledge: The factoids that it answers from.
        reading: Which of the files were read, and what was skipped and why.
        detection_threshold: A turn with less `confidence` is declined. It may be changed.
    """

    def __init__(
        self,
        open_embedder: Callable[[Path], Embedder],
        open_backend: Callable[[Path, Manifest], Backend],
        model: PathLike | None,
        knowledge: PathLike | Knowledge | None,
        encoder: PathLike | None,
        beams: int | None,
        generate: bool,
        progress: bool,
        strict: bool,
    ) -> None:
        if model is None and knowledge is None:
            raise TargError("give knowledge to answer from, a model, or both")
        if model is not None and encoder is not None:
            raise TargError("a model has its own encoder, so give one or the other")
        self.reading = Reading() if knowledge is None else _read(knowledge, strict)
        self.knowledge = self.reading.knowledge
        self.backend: Backend | None = None
        self.generator: Generator | None = None
        self._trained_on: Knowledge = ()
        self._process = os.getpid()
        self._lock, self._progress = threading.Lock(), progress
        if model is None:
            self.manifest = Manifest()
            embedder = open_embedder(resolve(str(encoder or DEFAULT_ENCODER)))
            self.selector = Selector(Retriever(self.knowledge, embedder, Weights.read()))
        else:
            with model_folder.reading(model) as folder:
                self.manifest = _with_search(Manifest.read(folder), beams, generate)
                self._open_model(open_embedder, open_backend, folder)
        self.detection_threshold = self.manifest.detection_threshold

    def respond(self, turns: Turns, document: str = "") -> Reply:
        """Answers the newest turn.

        Args:
            turns: A question; or strings by alternating speakers, the user's last; or messages
                with `role` and `content`.
            document: Restricts the evidence to one document of the knowledge.
        """
        return self.respond_all([as_dialogue(turns, document)])[0]

    def respond_all(self, dialogues: Sequence[Turns | Dialogue]) -> list[Reply]:
        """Answers many dialogues, in order, much faster than one by one."""
        return self._answer(dialogues, seeking=None)

    def predict(self, dialogues: Sequence[Turns | Dialogue]) -> list[Reply]:
        """The same as a benchmark asks: a turn that seeks the knowledge is never declined."""
        return self._answer(dialogues, self.manifest.seeking_threshold)

    def warm_up(self) -> None:
        """Compiles now all that `respond` can need, so that no later turn waits for it."""
        with self._lock:
            choice = self.selector.warm_up()
            if self.generator:
                self.generator.warm_up(choice)

    def _answer(self, dialogues: Sequence[Turns | Dialogue], seeking: float | None) -> list[Reply]:
        if isinstance(dialogues, str | Mapping):
            raise TargError("respond_all takes a list of dialogues; for one, call respond")
        if os.getpid() != self._process:  # its threads and locks did not come along
            raise TargError("it was loaded before this process forked; load it in each process")
        checked = [one if isinstance(one, Dialogue) else as_dialogue(one) for one in dialogues]
        replies: list[Reply] = []
        with self._lock, tqdm(total=len(dialogues), unit="turn", disable=not self._progress) as bar:
            for group in groups(checked, _DIALOGUES_AT_ONCE):
                choices = self.selector.choose(group, self.detection_threshold, seeking)
                if self.generator:
                    replies += self.generator.write(group, choices, bar.update)
                else:
                    replies += [choice.reply for choice in choices]
                    bar.update(len(group))
        return replies

    def _open_model(
        self,
        open_embedder: Callable[[Path], Embedder],
        open_backend: Callable[[Path, Manifest], Backend],
        folder: Path,
    ) -> None:
        manifest, stored = self.manifest, read_knowledge(folder / model_folder.KNOWLEDGE)
        self.knowledge = self.knowledge or stored
        embedder = open_embedder(folder / manifest.search_encoder)
        self.selector = Selector(
            Retriever(self.knowledge, embedder, model_folder.search_weights(folder))
        )
        if not manifest.model:
            return
        self.backend = backend = open_backend(folder, manifest)
        self._trained_on = model_folder.trained_on(folder) or stored
        trusted = familiar(self.knowledge, self._trained_on)
        if manifest.head_selects and trusted.any():
            reader = Tokenizer(folder / model_folder.TURN_ENCODER)
            candidates = Candidates(self.knowledge, reader, backend.word_embeddings)
            self.selector.correction = Correction(
                backend, candidates, manifest.model, trusted, manifest.near_miss
            )
        if manifest.search:
            words = Tokenizer(folder / model_folder.GENERATOR)
            self.generator = Generator(
                backend, words, self.knowledge, manifest.model, manifest.search
            )


def _with_search(manifest: Manifest, beams: int | None, generate: bool) -> Manifest:
    search = manifest.search if generate else None
    if search and beams is not None:
        search = dataclasses.replace(search, beams=beams)
    return dataclasses.replace(manifest, search=search)


def _read(given: PathLike | Knowledge, strict: bool) -> Reading:
    if not isinstance(given, tuple | list):
        return read_files(given, strict)
    if all(factoid.heading for factoid in given):
        raise TargError("the knowledge is empty")
    return Reading(tuple(given))
