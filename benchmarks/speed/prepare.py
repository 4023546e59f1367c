"""Runs our model once, to give the peers the same inputs and to count the arithmetic in them."""

import dataclasses
import statistics
import timeit
from pathlib import Path

import jax
import numpy as np
from safetensors.numpy import save_file

from benchmarks.speed import ours, stand_in
from benchmarks.speed.job import BULK_ROUNDS, BULK_TURNS, Case, Facts, Job
from targ_jax import Targ
from targ_jax.cli.config_file import load_config
from targ_jax.encoding.architecture import BartConfig, Shape, read_config
from targ_jax.encoding.hub import resolve
from targ_jax.encoding.packing import Packed, stack
from targ_jax.generation.settings import Search
from targ_jax.model import store
from targ_jax.model.layers import Compute, product
from targ_jax.model.targ import TargModel
from targ_jax.reading.knowledge import read_knowledge, write_knowledge
from targ_jax.retrieval.retriever import best_of
from targ_jax.training.data import load_data
from targ_jax.training.packs import Pack

_RERANKED = 50
_PEAK_SIZE = 2048 if jax.default_backend() == "cpu" else 8192


def prepare(job: Job) -> tuple[Job, Facts]:
    """Fills the job's folder, and gives the job with its inputs."""
    config = load_config(job.config, job.overrides)
    data = load_data(config)
    knowledge = [data.validation, *data.evaluation.values()][-1].knowledge
    if job.random_weights:
        knowledge = stand_in.write(config, data, Path(job.model))
    write_knowledge(knowledge, job.knowledge)

    bot = Targ.load(job.model, read_knowledge(job.knowledge))
    generator = bot.parts.generator
    assert bot.backend and generator, "the model must have a generator"
    index = bot.selector.retriever.index
    job.titles, job.texts = index.titles, list(map(index.text, range(len(knowledge))))
    full = (
        stand_in.BART_BASE
        if job.random_weights
        else read_config(resolve(config.generator, is_encoder=False))
    )
    assert isinstance(full, BartConfig)
    job.full_layers = full.encoder_layers, full.decoder_layers
    examples = data.validation.examples + data.train.examples
    seeking = [e.dialogue for e in examples if e.label and e.label.span]
    dialogues = seeking[: BULK_TURNS * (1 + BULK_ROUNDS)]
    references = [e.label.reply for e in examples if e.label and e.label.span and e.label.reply]
    job.reply_tokens = round(statistics.fmean(map(len, map(generator.tokenizer.reply, references))))
    choices = bot.selector.choose(dialogues, bot.detection_threshold)
    for dialogue, (reply, _) in zip(dialogues, choices, strict=True):
        if source := generator.source(bot.knowledge, dialogue, reply):
            (found,) = bot.selector.retriever.search([dialogue])
            shortlist = found.reach.start + best_of(found.scores, _RERANKED)
            texts = [f"{knowledge[n].question} {knowledge[n].text}" for n in shortlist]
            job.cases.append(Case(dialogue, list(source), texts))
    sample = bot.respond_all([case.dialogue for case in job.cases[::12]])
    steps = statistics.fmean(len(generator.tokenizer.reply(reply.text)) for reply in sample)
    search = generator.search
    steps = search.max_tokens if job.random_weights else steps

    costs = _Costs.of(store.load(Path(job.model), bot.parts.manifest, Compute()))
    source_tokens = statistics.fmean(len(case.source) for case in job.cases)
    reply_cost = costs.reply(source_tokens, steps * search.beams, search)
    facts = Facts(
        device=jax.devices()[0].device_kind,
        factoids=len(knowledge),
        peak=max(map(_peak, ("float32", "bfloat16"))),
        padding=0.0,
        operations={"reply": reply_cost, "bulk": reply_cost},
    )
    if "training" in job.works:
        packs, frozen = _write_batches(job), tuple(config.train.frozen)
        segments = [rows.segments for p in packs if p.replies for rows in (p.turns, *p.replies[:2])]
        facts.padding = sum((x == 0).sum().item() for x in segments) / sum(x.size for x in segments)
        facts.operations["training"] = statistics.fmean(costs.example(p, frozen) for p in packs)
    return job, facts


def _write_batches(job: Job) -> list[Pack]:
    trainer, _ = ours.joint_trainer(job)
    packs = [jax.tree.map(lambda x: np.asarray(x[0, 0]), b) for b in ours.training_batches(trainer)]
    for number, pack in enumerate(packs):
        save_file(_padded(pack, np.asarray(trainer.encodings)), job.batch_file(number))
    return packs


@dataclasses.dataclass(frozen=True)
class _Costs:
    """Operations for each token, counting only products with weights."""

    text: int
    source: int
    memory: int
    target: int  # the decoder's layers alone
    word: int  # for each token that is scored
    words: int

    @classmethod
    def of(cls, model: TargModel) -> "_Costs":
        def cost(shape: Shape, squares: int, feeds: int = 2) -> int:
            width = shape.width
            return 2 * shape.layers * width * (squares * width + feeds * shape.inner_width)

        assert model.generator
        bart = model.generator.config
        stacks = cost(bart.encoder, 4), cost(bart.decoder, 2, 0), cost(bart.decoder, 6)
        text = cost(model.turn_encoder.config.encoder, 4)
        return cls(text, *stacks, 2 * bart.d_model, bart.vocab_size)

    def reply(self, source_tokens: float, written_tokens: float, search: Search) -> float:
        written = self.target + self.word * (len(search.vocabulary) or self.words)
        return (self.source + self.memory) * source_tokens + written * written_tokens

    def example(self, pack: Pack, frozen: tuple[str, ...]) -> float:
        """A part that learns costs three times its forward pass."""
        assert pack.replies
        turns, source, target = (
            np.count_nonzero(x.segments) for x in (pack.turns, *pack.replies[:2])
        )
        total = turns * self.text * (1 if "turn_encoder." in frozen else 3)
        total += source * self.source * (1 if "generator.encoder." in frozen else 3)
        total += 3 * (source * self.memory + target * self.target)
        total += (
            target
            * self.word
            * len(pack.replies.vocabulary)
            * (2 if "generator.encoder." in frozen else 3)
        )
        return float(total / pack.targets.present.sum())


def _padded(pack: Pack, encodings: np.ndarray) -> dict[str, np.ndarray]:
    """The same examples as PyTorch users batch them: a row for each text, padded to the longest."""
    assert pack.replies
    count = pack.targets.present.sum()
    rows = {
        "turn_texts": pack.turn_texts,
        "encodings": encodings[pack.factoid_texts],
        **pack.features._asdict(),
        **pack.targets._asdict(),
    }
    arrays = {name: x[:count] for name, x in rows.items()}
    arrays["replying"] = np.setdiff1d(pack.replies.members, [0]) - 1
    texts = {"turn": pack.turns, "source": pack.replies.source, "target": pack.replies.target}
    for name, packed in texts.items():
        arrays[f"{name}_ids"], arrays[f"{name}_attended"] = _unpacked(packed)
    return arrays


def _unpacked(packed: Packed) -> tuple[np.ndarray, np.ndarray]:
    rows = [packed.ids[packed.segments == n] for n in np.setdiff1d(packed.segments, [0])]
    shape = len(rows), max(map(len, rows))
    return stack(rows, shape, np.int64), stack([np.ones_like(row) for row in rows], shape, np.int64)


def _peak(dtype: str) -> float:
    """Operations a second in the product of two large square matrices."""
    matrix = jax.random.normal(jax.random.key(0), (_PEAK_SIZE, _PEAK_SIZE), dtype)
    multiply = jax.jit(lambda x: product("mi,oi->mo", dtype, x, x))
    seconds = min(timeit.repeat(lambda: multiply(matrix).block_until_ready(), number=1, repeat=10))
    return 2 * _PEAK_SIZE**3 / seconds
