"""What a user would run instead, each with its fastest settings.

The generators are given the chosen passage, so unlike ours their time leaves out selection.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers

from benchmarks.speed.job import Case, Job, Timing, measure, measure_bulk, single_cases
from targ_jax.encoding.packing import groups
from targ_jax.generation.settings import Search, generation_config
from targ_jax.model_folder import Manifest

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
_BULK_BATCH = 16 if DEVICE == "cpu" else 64
NATIVE_BFLOAT16 = DEVICE == "cuda" or torch.cpu._is_avx512_bf16_supported()
_DTYPE = torch.bfloat16 if NATIVE_BFLOAT16 else torch.float32

Generate = Callable[[Sequence[Case]], Any]


def generation(job: Job, library: str, full: bool, work: str) -> Timing:
    """Times "ctranslate2", "transformers" or "compiled" on a work that replies.

    A `full` BART has four beams and the whole vocabulary. Its weights are random, which changes
    nothing but when it stops, so it is made to write as many tokens as the mean reference has.
    """
    folder, search = Path(job.model) / "generator", Manifest.read(Path(job.model)).search
    assert search
    if full:
        search = Search(4, job.reply_tokens, min_tokens=job.reply_tokens - 1)
        tokenizer, folder = (
            transformers.AutoTokenizer.from_pretrained(folder),
            Path(job.folder, "full"),
        )
        if not folder.exists():
            full_bart(job).save_pretrained(folder)
            tokenizer.save_pretrained(folder)
    if library == "ctranslate2":
        converted = Path(job.folder) / f"{library}_{folder.name}"
        generate = _ctranslate2(folder, search, converted, work == "bulk")
    else:
        generate = _transformers(folder, search, library == "compiled")
    if work == "bulk":
        return measure_bulk(generate, job.cases)
    return measure(
        lambda case: generate([case]), single_cases(job), lambda: generate(job.cases[:1])
    )


def full_bart(job: Job) -> Any:
    """With as many layers as the one that the model's generator was cut from."""
    config = transformers.BartConfig.from_pretrained(f"{job.model}/generator")
    config.encoder_layers, config.decoder_layers = job.full_layers
    return transformers.BartForConditionalGeneration(config)


def reranking(job: Job) -> Timing:
    """Its candidates are found for it. The encoder has its shape, and stands in when offline."""
    from sentence_transformers import CrossEncoder

    name = f"{job.model}/turn_encoder" if job.random_weights else RERANKER
    model = CrossEncoder(name, device=DEVICE, model_kwargs={"dtype": _DTYPE})

    def rank(case: Case) -> None:
        model.rank(case.dialogue.turns[-1].text, case.candidates, batch_size=25)

    return measure(rank, single_cases(job), lambda: rank(job.cases[0]))


def hybrid_search(job: Job) -> Timing:
    """It reads only the newest turn. The passages' vectors are random, which takes as long."""
    import bm25s

    model, words = _sentence_transformer(job), bm25s.BM25()
    words.index(bm25s.tokenize(job.texts, show_progress=False), show_progress=False)
    vectors = torch.randn(len(job.texts), len(model.encode("")), device=DEVICE).to(_DTYPE)

    def search(case: Case) -> None:
        turn = case.dialogue.turns[-1].text
        cosines = vectors @ model.encode(turn, convert_to_tensor=True, normalize_embeddings=True)
        (said,) = bm25s.tokenize(turn, return_ids=False, show_progress=False)
        (cosines.float().cpu() + torch.as_tensor(words.get_scores(said or ["a"]))).topk(5)

    return measure(search, single_cases(job), lambda: search(job.cases[0]))


def sentence_encoding(job: Job, with_titles: bool) -> Timing:
    """The search encodes each passage, and also each title alone."""
    model, titles = _sentence_transformer(job), job.titles[: job.passages * with_titles]
    texts = list(dict.fromkeys(job.texts[: job.passages] + titles))

    def encode(texts: list[str]) -> None:
        model.encode(texts, batch_size=4 * _BULK_BATCH, normalize_embeddings=True)

    return measure(encode, [texts], lambda: encode(texts[:64]))


def _sentence_transformer(job: Job) -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(job.search_encoder, device=DEVICE, model_kwargs={"dtype": _DTYPE})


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
