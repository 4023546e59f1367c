"""What `Targ.load` takes besides a model and knowledge, in either framework."""

import dataclasses
from collections.abc import Mapping

from targ_jax.data.files import PathLike
from targ_jax.generation.endpoint import Writer


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """Attributes:
    revision: The branch, tag or commit of a model on the Hugging Face hub.
    encoder: Without a model, the sentence encoder to search with: a hub name or a folder.
    threshold: A turn with less confidence is not answered. By default, the model's own.
    phrases: Replaces any of the fixed `Phrases`.
    writer: Words the replies in place of the model's generator: a function of the messages
        and the evidence, or the address of an OpenAI-compatible API.
    verifier: The entailment model that checks written replies: a hub name or a folder.
    beams: Overrides the model's own number. With 1, the search is greedy.
    generate: If false, the generator is not loaded, and replies quote their evidence.
    strict: Makes a file or row that cannot be read an error, instead of skipping it.
    columns: The names of a table's columns, as in `{"question": "Frage"}`.
    encoding: Of text files that do not state their own.
    progress: Shows a progress bar in `respond_all`.
    """

    revision: str | None = None
    encoder: PathLike | None = None
    threshold: float | None = None
    phrases: Mapping[str, str] | None = None
    writer: Writer | str | None = None
    verifier: PathLike | None = None
    beams: int | None = None
    generate: bool = True
    strict: bool = False
    columns: Mapping[str, str] | None = None
    encoding: str = "UTF-8"
    progress: bool = False
