"""One function for each command."""

import contextlib
import dataclasses
import json
import logging
import os
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from targ_jax.errors import TargError

if TYPE_CHECKING:
    from targ_jax.responder import Responder


def train(arguments: Namespace) -> None:
    from targ_jax.cli.config_file import load_config

    config = load_config(arguments.config, arguments.overrides)
    from targ_jax import devices, experiment
    from targ_jax.training.stopping import stop_requests

    # One host that died at once would leave the others waiting for it.
    with stop_requests() if _join_hosts(arguments) else contextlib.nullcontext():
        devices.keep_freed_memory()
        scores = experiment.run(config, arguments.workdir or Path("runs") / config.name)
    if scores:
        print(json.dumps(scores, indent=2))


def predict(arguments: Namespace) -> None:
    from targ_jax import atomic
    from targ_jax.data import benchmarks

    split = benchmarks.read_inputs(arguments.data_dir, arguments.split)
    _join_hosts(arguments)
    from targ_jax.api import Targ
    from targ_jax.devices import is_leader, keep_freed_memory
    from targ_jax.evaluation.official import write_predictions

    keep_freed_memory()
    bot = Targ.load(
        arguments.model,
        split.knowledge,
        beams=arguments.beams,
        dtype=arguments.dtype,
        shard_parameters=arguments.shard_parameters,
        progress=is_leader(),
    )
    replies = bot.predict([example.dialogue for example in split.examples])
    if is_leader():
        dataset = benchmarks.detect(arguments.data_dir)
        print(*write_predictions(dataset, split, replies, arguments.output), sep="\n")
        data = {"data": arguments.data_dir, "split": arguments.split, "turns": len(replies)}
        about = {"model": arguments.model, **data, **bot.settings()}
        atomic.write_json(f"{arguments.output}/about.json", about)


def score(arguments: Namespace) -> None:
    from targ_jax.evaluation import official

    print(json.dumps(official.score(arguments.references, arguments.predictions), indent=2))


def compare(arguments: Namespace) -> None:
    from targ_jax.evaluation import comparison
    from targ_jax.report.tables import markdown

    print("\n\n".join(markdown(*table) for table in comparison.compare(arguments.runs)))


def chat(arguments: Namespace) -> None:
    from targ_jax.cli.chat import converse

    converse(_load(arguments))


def inspect(arguments: Namespace) -> None:
    from targ_jax.cli.inspection import describe
    from targ_jax.reading.knowledge import read_files

    logging.getLogger("targ_jax").setLevel(logging.ERROR)  # all that it would say is printed
    print(describe(read_files(arguments.knowledge or "", **_reading_options(arguments))))


def evaluate(arguments: Namespace) -> None:
    from targ_jax.evaluation import own
    from targ_jax.evaluation.questions import read_questions

    own.check_output(arguments.output)
    if not Path(arguments.questions).expanduser().is_file():
        raise TargError(f"{arguments.questions}: no such file")
    bot = _load(arguments)
    questions = read_questions(arguments.questions, bot.knowledge, arguments.encoding)
    about = {name: getattr(arguments, name) for name in ("model", "knowledge", "questions")}
    scores = own.evaluate(bot, questions, arguments.output, arguments.precision, about)
    print(json.dumps(scores, indent=2))


def serve(arguments: Namespace) -> None:
    from targ_jax.serving import app, batching, server, settings, watching

    names = {field.name for field in dataclasses.fields(settings.Settings)}
    given = {name: value for name, value in vars(arguments).items() if name in names}
    chosen = settings.Settings(api_key=os.environ.get(settings.KEY_VARIABLE, "").strip(), **given)
    with server.reserve(chosen) as listener:
        watcher = watching.Watcher(arguments.knowledge or [])
        bot = _load(arguments)
        bot.warm_up(batching.MAX_BATCH)
        server.serve(app.make_app(bot, chosen, watcher), listener)


def export(arguments: Namespace) -> None:
    from targ_jax.model.store import export

    if count := export(arguments.model, arguments.output, not arguments.without_knowledge):
        logging.getLogger("targ_jax").warning(
            "It includes the text of the knowledge, %s passages, for anyone who gets it to read. "
            "--without_knowledge leaves that out.",
            f"{count:,}",
        )
    print(arguments.output)


def _load(arguments: Namespace) -> "Responder":
    from targ_jax import Endpoint, Targ
    from targ_jax.data.files import read_json

    names = ("revision", "encoder", "threshold", "verifier", "beams", "dtype")
    return Targ.load(
        arguments.model,
        arguments.knowledge,
        phrases=arguments.phrases and read_json(arguments.phrases, dict[str, str]),
        writer=Endpoint(arguments.writer, arguments.writer_model) if arguments.writer else None,
        **{name: getattr(arguments, name) for name in names},
        **_reading_options(arguments),
    )


def _reading_options(arguments: Namespace) -> dict[str, Any]:
    from targ_jax.reading.columns import named_columns

    columns = named_columns(arguments.columns.split(",") if arguments.columns else [])
    return {"strict": arguments.strict, "columns": columns, "encoding": arguments.encoding}


def _join_hosts(arguments: Namespace) -> bool:
    """Only when asked: without an address, JAX looks for the cloud's metadata server."""
    if asked := bool(arguments.multihost or arguments.coordinator):
        import jax

        jax.config.update("jax_enable_preemption_service", False)  # which swallows SIGTERM
        try:
            jax.distributed.initialize(
                arguments.coordinator, arguments.process_count, arguments.process_id
            )
        except ValueError as error:
            raise TargError(f"cannot join the other hosts: {error}") from error
        if jax.process_index():
            logging.getLogger("targ_jax").setLevel(logging.ERROR)
    return asked
