"""Who is timed on what. Run as a module, this is the process that times one of them."""

import importlib
import importlib.util
import sys
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from benchmarks.speed.job import Job


class Contender(NamedTuple):
    name: str
    function: str  # in this package; it takes the job and then `arguments`
    arguments: tuple[Any, ...] = ()
    needs: str = "torch"
    gpu_only: bool = False

    def can_run(self, device: str) -> bool:
        return bool(importlib.util.find_spec(self.needs)) and not (
            self.gpu_only and device == "cpu"
        )


def _generators(work: str) -> list[Contender]:
    def peer(name: str, library: str, full: bool, needs: str = "torch") -> Contender:
        arguments = library, full, work
        return Contender(name, "peers.generation", arguments, needs, library == "compiled")

    return [
        Contender("targ-jax, given the passage", "ours.generation", (work,), "jax"),
        peer("CTranslate2 int8, full BART", "ctranslate2", True, "ctranslate2"),
        peer("CTranslate2 int8, our generator", "ctranslate2", False, "ctranslate2"),
        peer("transformers, full BART", "transformers", True),
        peer("torch.compile, full BART", "compiled", True),
    ]


def _embedding(name: str, function: str, *arguments: Any) -> Contender:
    return Contender(name, f"peers.{function}", arguments, "sentence_transformers")


_HYBRID = _embedding("sentence-transformers and bm25s", "hybrid_search")
# Each work is also the name of a function in `ours`.
PEERS = {
    "training": [
        Contender("PyTorch, full BART", "torch_training.train", (True, False)),
        Contender("PyTorch, our layers", "torch_training.train", (False, False)),
        Contender("torch.compile, full BART", "torch_training.train", (True, True), gpu_only=True),
    ],
    "reply": _generators("reply"),
    "bulk": _generators("bulk"),
    "selection": [_embedding("cross-encoder", "reranking")],
    "question": [_HYBRID],
    "later_turn": [_HYBRID],
    "loading": [
        _embedding("sentence-transformers, same texts", "sentence_encoding", True),
        _embedding("sentence-transformers, no titles", "sentence_encoding", False),
    ],
    "start": [Contender("targ-jax, with the model", "ours.start", (True,), "jax")],
}


def _run(job_file: str, function: str, arguments: str, result_file: str) -> None:
    module, name = function.split(".")
    job = msgspec.json.decode(Path(job_file).read_bytes(), type=Job)
    call = getattr(importlib.import_module(f"benchmarks.speed.{module}"), name)
    Path(result_file).write_bytes(msgspec.json.encode(call(job, *msgspec.json.decode(arguments))))


if __name__ == "__main__":
    _run(*sys.argv[1:])
