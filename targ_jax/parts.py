"""The models behind a responder. They stay as they are when its knowledge changes."""

import dataclasses
import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from targ_jax import model_folder
from targ_jax.backend import Backend
from targ_jax.data.files import PathLike
from targ_jax.data.types import Knowledge
from targ_jax.encoding.encoder import SentenceEncoder
from targ_jax.encoding.hub import resolve
from targ_jax.encoding.tokens import Tokenizer
from targ_jax.errors import TargError
from targ_jax.generation.entailment import Entailment
from targ_jax.generation.generator import Generator
from targ_jax.generation.verifier import Verifier
from targ_jax.model_folder import Manifest
from targ_jax.options import Options
from targ_jax.retrieval.embedder import Embedder
from targ_jax.retrieval.retriever import Retriever, Weights
from targ_jax.selection.candidates import Candidates
from targ_jax.selection.correction import Correction, Experience
from targ_jax.selection.phrases import Phrases
from targ_jax.selection.selector import Selector
from targ_jax.selection.small_talk import SmallTalk
from targ_jax.settings import DEFAULT_ENCODER, DEFAULT_VERIFIER

logger = logging.getLogger(__name__)


class Framework(NamedTuple):
    """JAX or PyTorch, as the functions that load a folder's weights into it."""

    open_encoder: Callable[[Path], SentenceEncoder]
    open_backend: Callable[[Path, Manifest], Backend]


class Parts:
    """Loads a model folder or, without one, only the search."""

    def __init__(self, framework: Framework, folder: Path | None, options: Options) -> None:
        self.is_stored = folder is not None
        self.phrases = Phrases.given(options.phrases)
        stored = Manifest.read(folder) if folder else Manifest()
        self.manifest = manifest = _as_asked(stored, options)
        self.weights = model_folder.search_weights(folder) if folder else Weights.read()
        searcher = folder / manifest.search_encoder if folder else None
        searcher = searcher or resolve(options.encoder or DEFAULT_ENCODER)
        self.embedder = Embedder.open(searcher, framework.open_encoder)
        self._small_talk = SmallTalk(self.embedder)
        self.backend: Backend | None = None
        self.generator: Generator | None = None
        self.experience = Experience()
        self.intent = model_folder.intent(folder) if folder else None
        if folder and manifest.model:
            self.backend = backend = framework.open_backend(folder, manifest)
            self.experience = model_folder.experience(folder)
            self._reader = Tokenizer(folder / model_folder.TURN_ENCODER)
            if manifest.search:
                words = Tokenizer(folder / model_folder.GENERATOR)
                self.generator = Generator(backend, words, manifest.model, manifest.search)
        self.is_whole = bool(self.generator or not stored.search)
        self.verifier: Verifier | None = None
        if (self.generator or options.writer) and (checker := _verifier(folder, options)):
            self.verifier = Verifier(Entailment(checker, framework.open_encoder(checker)))

    def selector(self, knowledge: Knowledge, last: Selector | None) -> Selector:
        """Encodes the knowledge, or what is new in it since `last`."""
        known = last.retriever.index if last else None
        retriever = Retriever(knowledge, self.embedder, self.weights, known)
        selector = Selector(retriever, None, self._small_talk, self.phrases)
        backend, settings = self.backend, self.manifest.model
        if not (backend and settings and self.manifest.head_selects):
            return selector
        if (trusted := self.experience.covers(knowledge)).any():
            candidates = Candidates(
                knowledge, self._reader, backend.word_embeddings, settings.respell
            )
            near_miss, turns = self.manifest.near_miss, self.manifest.search_turns
            selector.correction = Correction(
                backend, candidates, settings, trusted, near_miss, self.intent, turns
            )
        return selector


def _as_asked(manifest: Manifest, options: Options) -> Manifest:
    search = manifest.search if options.generate and not options.writer else None
    if search and options.beams is not None:
        search = dataclasses.replace(search, beams=options.beams)
    return dataclasses.replace(manifest, search=search)


def _verifier(folder: Path | None, options: Options) -> Path | None:
    own: PathLike | None = options.verifier
    if not own and folder and (folder / model_folder.VERIFIER).exists():
        own = folder / model_folder.VERIFIER
    try:
        return resolve(own or DEFAULT_VERIFIER, is_encoder=False)
    except TargError as error:
        if own or options.writer:
            raise
        # A model of format 1 has no verifier, and must still open with no network.
        logger.warning("Replies will quote their evidence, as they cannot be checked: %s", error)
        return None
