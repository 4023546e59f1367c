"""One function for each command."""

import json
import logging
from argparse import Namespace
from pathlib import Path


def train(arguments: Namespace) -> None:
    from targ_jax.cli.config_file import load_config

    config = load_config(arguments.config, arguments.overrides)
    _join_hosts(arguments)
    from targ_jax import devices, experiment

    devices.keep_freed_memory()
    if scores := experiment.run(config, arguments.workdir or Path("runs") / config.name):
        print(json.dumps(scores, indent=2))


def predict(arguments: Namespace) -> None:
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


def score(arguments: Namespace) -> None:
    from targ_jax.evaluation import official

    print(json.dumps(official.score(arguments.references, arguments.predictions), indent=2))


def chat(arguments: Namespace) -> None:
    from targ_jax.api import Targ
    from targ_jax.cli.chat import converse

    model, knowledge = arguments.model, arguments.knowledge
    settings = {name: getattr(arguments, name) for name in ("encoder", "beams", "dtype", "strict")}
    converse(Targ.load(model, knowledge, **settings))


def export(arguments: Namespace) -> None:
    from targ_jax.model.store import export

    export(arguments.model, arguments.output)
    print(arguments.output)


def _join_hosts(arguments: Namespace) -> None:
    """Only when asked: without an address, JAX looks for the cloud's metadata server."""
    if arguments.multihost or arguments.coordinator:
        import jax

        from targ_jax.errors import TargError

        try:
            jax.distributed.initialize(
                arguments.coordinator, arguments.process_count, arguments.process_id
            )
        except ValueError as error:
            raise TargError(f"cannot join the other hosts: {error}") from error
        if jax.process_index():
            logging.getLogger("targ_jax").setLevel(logging.ERROR)
