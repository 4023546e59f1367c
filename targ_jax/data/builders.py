"""TensorFlow Datasets builders for both benchmarks. They write ArrayRecord, without TensorFlow."""

import contextlib
import dataclasses
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import msgspec
import numpy as np
import tensorflow_datasets as tfds
from absl import logging
from etils import epath

from targ_jax.data import doc2dial, dstc9
from targ_jax.data.types import Dialogue, Example, Knowledge, Label, Span, Split, Turn

Record = dict[str, Any]
_NO_SPAN = Span(-1, -1)


class _Builder(tfds.core.GeneratorBasedBuilder):
    """Prepares one split: a record for each example, with the knowledge as the metadata."""

    VERSION = tfds.core.Version("1.1.0")
    HOMEPAGE: str
    reader: ModuleType

    def __init__(self, *, source_dir: epath.Path, split: str, data_dir: Path) -> None:
        self._source_dir = source_dir
        self._split = split
        super().__init__(data_dir=data_dir, file_format="array_record")

    def load(self) -> Split:
        """The split in file order, prepared first if need be."""
        self.download_and_prepare(
            download_config=tfds.download.DownloadConfig(try_download_gcs=False)
        )
        source = self.as_data_source(self._split)
        shared: dict[Turn, Turn] = {}
        examples = {int(record["index"]): _example(record, shared) for record in source}
        return Split(
            msgspec.convert(self.info.metadata["knowledge"], Knowledge),
            tuple(examples[index] for index in range(len(examples))),
        )

    def _info(self) -> tfds.core.DatasetInfo:
        features = {
            "index": np.int64,  # TFDS shuffles as it writes
            "id": tfds.features.Text(),
            "document": tfds.features.Text(),
            "from_user": tfds.features.Tensor(shape=(None,), dtype=np.bool_),
            "turns": tfds.features.Tensor(shape=(None,), dtype=np.str_),
            "seeks_knowledge": np.bool_,
            "reply": tfds.features.Text(),
            "corpus": tfds.features.Text(),
            "spans": tfds.features.Tensor(shape=(None, 2), dtype=np.int64),  # history, then reply
        }
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.__doc__,
            homepage=self.HOMEPAGE,
            features=tfds.features.FeaturesDict(features),
            metadata=tfds.core.MetadataDict(),
        )

    def _split_generators(self, dl_manager: Any) -> dict[str, Iterator[tuple[int, Record]]]:
        split = self.reader.read_split(self._source_dir, self._split, labelled=True)
        self.info.metadata["knowledge"] = [dataclasses.asdict(f) for f in split.knowledge]
        return {self._split: self._generate_examples(split.examples)}

    def _generate_examples(self, examples: Sequence[Example]) -> Iterator[tuple[int, Record]]:
        for index, example in enumerate(examples):
            yield index, {"index": index, **_record(example)}


class TargDstc9(_Builder):
    """DSTC9 Track 1: task-oriented dialogues whose turns may need an FAQ (Kim et al. 2020)."""

    HOMEPAGE = "https://github.com/alexa/alexa-with-dstc9-track1-dataset"
    reader = dstc9


class TargDoc2dial(_Builder):
    """Doc2Dial: dialogues grounded in spans of public-service documents (Feng et al. 2020)."""

    HOMEPAGE = "https://github.com/doc2dial/sharedtask-dialdoc2021"
    reader = doc2dial


def load(dataset: str, source_dir: epath.Path, split: str, data_dir: Path) -> Split:
    """A split from its prepared copy in `data_dir`, which is made if it is not there."""
    builder = TargDstc9 if dataset == "dstc9" else TargDoc2dial
    # TFDS reports its every step through a progress bar, the log and standard output.
    tfds.display_progress_bar(enable=False)
    verbosity = logging.get_verbosity()
    logging.set_verbosity(logging.WARNING)
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            return builder(source_dir=source_dir, split=split, data_dir=data_dir).load()
    finally:
        logging.set_verbosity(verbosity)


def _record(example: Example) -> Record:
    label = example.label
    assert label is not None
    return {
        "id": example.id,
        "document": example.dialogue.document,
        "from_user": [turn.speaker == "user" for turn in example.dialogue.turns],
        "turns": [turn.text for turn in example.dialogue.turns],
        "seeks_knowledge": label.seeks_knowledge,
        "reply": label.reply,
        "corpus": label.corpus,
        "spans": [span or _NO_SPAN for span in (*label.history, label.span)],
    }


def _example(record: Record, shared: dict[Turn, Turn]) -> Example:
    turns = (
        Turn("user" if from_user else "system", text.decode())
        for from_user, text in zip(record["from_user"], record["turns"], strict=True)
    )
    *history, span = (Span(*ends) if ends[0] >= 0 else None for ends in record["spans"].tolist())
    reply, corpus = record["reply"].decode(), record["corpus"].decode()
    return Example(
        record["id"].decode(),
        Dialogue(tuple(shared.setdefault(t, t) for t in turns), record["document"].decode()),
        Label(bool(record["seeks_knowledge"]), span, reply, tuple(history), corpus),
    )
