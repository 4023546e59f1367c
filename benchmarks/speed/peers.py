"""What a user would run instead, each with its fastest settings.

The generators are given the chosen passage, so unlike ours their time leaves out selection.
"""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

from benchmarks.speed.job import Case, Job, Timing, measure, measure_bulk, single_cases
from targ_jax.encoding.packing import groups
from targ_jax.generation.settings import Search, generation_config
from targ_jax.model_folder import Manifest
from targ_jax.reading.knowledge import read_knowledge

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
_BULK_BATCH = 16 if DEVICE == "cpu" else 64
NATIVE_BFLOAT16 = DEVICE == "cuda" or torch.cpu._is_avx512_bf16_supported()
_DTYPE = torch.bfloat16 if NATIVE_BFLOAT16 else torch.float32

Generate = Callable[[Sequence[Case]], Any]


def generation(job: Job, library: str, work: str) -> Timing:
    """Times "ctranslate2", "narrowed", "transformers" or "compiled" on a work that replies."""
    search = Manifest.read(Path(job.model)).search
    assert search
    if work == "greedy_reply":
        search = dataclasses.replace(search, beams=1)
    folder = Path(job.model) / "generator"
    if library == "ctranslate2":
        search = dataclasses.replace(search, vocabulary=())
    if library in ("ctranslate2", "narrowed"):
        generate = _ctranslate2(folder, search, Path(job.folder) / library, work == "bulk")
    else:
        generate = _transformers(folder, search, library == "compiled")
    if work == "bulk":
        return measure_bulk(generate, job.cases)
    return measure(
        lambda case: generate([case]), single_cases(job), lambda: generate(job.cases[:1])
    )


def reranking(job: Job) -> Timing:
    """Its candidates are found for it. The encoder has its shape, and stands in when offline."""
    from sentence_transformers import CrossEncoder

    name = f"{job.model}/turn_encoder" if job.random_weights else RERANKER
    model = CrossEncoder(name, device=DEVICE, model_kwargs={"dtype": _DTYPE})

    def rank(case: Case) -> None:
        model.rank(case.dialogue.turns[-1].text, case.candidates, batch_size=25)

    return measure(rank, single_cases(job), lambda: rank(job.cases[0]))


def sentence_encoding(job: Job, ours: bool) -> Timing:
    """On the distinct questions, answers and topics: as written, or as we have reduced them."""
    from sentence_transformers import SentenceTransformer

    folder = f"{job.model}/knowledge_encoder"
    model = SentenceTransformer(folder, device=DEVICE, model_kwargs={"dtype": _DTYPE})
    written = {
        text for f in read_knowledge(job.knowledge) for text in (f.text, f.question, f.topic)
    }
    texts = job.encoded_texts if ours else sorted(written)

    def encode(texts: list[str]) -> None:
        model.encode(texts, batch_size=4 * _BULK_BATCH, normalize_embeddings=True)

    return measure(encode, [texts], lambda: encode(texts[:64]))


def _ctranslate2(folder: Path, search: Search, converted: Path, bulk: bool) -> Generate:
    import ctranslate2

    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder)
    if not converted.exists():
        converter = ctranslate2.converters.TransformersConverter(str(folder))
        converter.convert(str(converted), quantization="int8")
        # Its vocabulary map: tokens that are always allowed, and those that a source token adds.
        lines = ["\t" + " ".join(tokenizer.convert_ids_to_tokens(search.vocabulary))]
        lines += [f"{token}\t{token}" for token in tokenizer.get_vocab()]
        (converted / "vmap.txt").write_text("\n".join(lines), encoding="utf-8")
    cores = torch.get_num_threads()
    # On a CPU, bulk work goes faster as a batch for each core.
    workers = cores if bulk and DEVICE == "cpu" else 1
    translator = ctranslate2.Translator(
        str(converted), DEVICE, inter_threads=workers, intra_threads=cores // workers
    )
    return lambda cases: translator.translate_batch(
        [tokenizer.convert_ids_to_tokens(case.source) for case in cases],
        target_prefix=[[tokenizer.bos_token]] * len(cases),
        max_batch_size=_BULK_BATCH,
        beam_size=search.beams,
        length_penalty=search.length_penalty,
        max_decoding_length=search.max_tokens,
        min_decoding_length=search.min_tokens,
        use_vmap=bool(search.vocabulary),
    )


def _transformers(folder: Path, search: Search, compiled: bool) -> Generate:
    bart: Any = transformers.BartForConditionalGeneration.from_pretrained(folder, dtype=_DTYPE)
    bart.to(DEVICE)
    if compiled:
        bart.forward = torch.compile(bart.forward, dynamic=True)
    settings = transformers.GenerationConfig(**generation_config(search, bart.config))
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder)

    def generate(cases: Sequence[Case]) -> None:
        for sources in groups(sorted((case.source for case in cases), key=len), _BULK_BATCH):
            batch = tokenizer.pad({"input_ids": sources}, return_tensors="pt").to(DEVICE)
            bart.generate(**batch, generation_config=settings).tolist()

    return generate
