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


_NARROWED = "CTranslate2 int8, given our vocabulary"


def _generators(work: str) -> list[Contender]:
    return [
        Contender("targ-jax, given the passage", "ours.generation", (work,), "jax"),
        Contender("CTranslate2 int8", "peers.generation", ("ctranslate2", work), "ctranslate2"),
        Contender(_NARROWED, "peers.generation", ("narrowed", work), "ctranslate2"),
        Contender("transformers", "peers.generation", ("transformers", work)),
        Contender("torch.compile", "peers.generation", ("compiled", work), gpu_only=True),
    ]


def _encoder(name: str, ours: bool) -> Contender:
    name = f"sentence-transformers, {name}"
    return Contender(name, "peers.sentence_encoding", (ours,), "sentence_transformers")


# Each work is also the name of a function in `ours`.
PEERS = {
    "training": [
        Contender("PyTorch", "torch_training.eager"),
        Contender("torch.compile", "torch_training.compiled", gpu_only=True),
    ],
    "reply": _generators("reply"),
    "greedy_reply": _generators("greedy_reply"),
    "bulk": _generators("bulk"),
    "selection": [Contender("cross-encoder", "peers.reranking", (), "sentence_transformers")],
    "encoding": [_encoder("texts as written", False), _encoder("our fewer texts", True)],
    "start": [],
}


def _run(job_file: str, function: str, arguments: str, result_file: str) -> None:
    module, name = function.split(".")
    job = msgspec.json.decode(Path(job_file).read_bytes(), type=Job)
    call = getattr(importlib.import_module(f"benchmarks.speed.{module}"), name)
    Path(result_file).write_bytes(msgspec.json.encode(call(job, *msgspec.json.decode(arguments))))


if __name__ == "__main__":
    _run(*sys.argv[1:])
