"""Answer from your knowledge with TARG. With no command, trains the run that --config describes."""

import argparse
import gc
import logging
import sys
from collections.abc import Sequence

from targ_jax.cli import commands
from targ_jax.errors import Interrupted, TargError
from targ_jax.settings import DTYPES

EXIT_INTERRUPTED = 75  # EX_TEMPFAIL: the launch scripts take it to mean "run me again"

_EXAMPLE = "Any config field can be set as --config.FIELD=VALUE, such as --config.data_dir=PATH."


def make_parser() -> argparse.ArgumentParser:
    hosts = argparse.ArgumentParser(add_help=False)
    group = hosts.add_argument_group("several hosts")
    group.add_argument("--multihost", action="store_true", help="find the others by TPU or Slurm")
    group.add_argument("--coordinator", metavar="HOST:PORT", help="or by process 0's address")
    group.add_argument("--process_count", type=int, metavar="N")
    group.add_argument("--process_id", type=int, metavar="I")
    model = argparse.ArgumentParser(add_help=False)
    model.add_argument("--model", required=True, metavar="DIR", help="a run's model/ folder")
    running = argparse.ArgumentParser(add_help=False)
    running.add_argument("--beams", type=int, help="1 is greedy (default: the model's own)")
    running.add_argument("--dtype", default="auto", choices=DTYPES)

    parser = argparse.ArgumentParser(
        "targ-jax", description=__doc__, epilog=_EXAMPLE, parents=[hosts], allow_abbrev=False
    )
    parser.add_argument("--config", metavar="FILE[:VARIANT]", help="such as configs/dstc9.py")
    parser.add_argument("--workdir", metavar="DIR", help="the run's folder (default: runs/NAME)")
    parser.set_defaults(run=commands.train)
    add = parser.add_subparsers(title="commands", metavar="COMMAND").add_parser

    predict = add("predict", help="write a split's official files", parents=[model, running, hosts])
    predict.add_argument("--data_dir", required=True, metavar="PATH")
    predict.add_argument("--split", required=True, metavar="NAME")
    predict.add_argument("--output", required=True, metavar="DIR")
    predict.add_argument("--shard_parameters", action="store_true")
    predict.set_defaults(run=commands.predict)

    score = add("score", help="print the official scores as JSON")
    score.add_argument("--references", required=True, metavar="FILE")
    score.add_argument("--predictions", required=True, metavar="FILE")
    score.set_defaults(run=commands.score)

    chat = add("chat", help="ask questions of your knowledge", parents=[running])
    chat.add_argument("--model", metavar="DIR", help="a run's model/ folder, if you have one")
    chat.add_argument("--encoder", metavar="NAME", help="to search with, if there is no model")
    chat.add_argument("--knowledge", metavar="PATH", help="default: what the model was trained on")
    chat.add_argument("--strict", action="store_true", help="stop at a file or row that is bad")
    chat.set_defaults(run=commands.chat)

    export = add("export", help="write a model for PyTorch, or back", parents=[model])
    export.add_argument("--output", required=True, metavar="DIR")
    export.set_defaults(run=commands.export)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command, and returns the exit status."""
    parser = make_parser()
    argv = list(sys.argv[1:] if argv is None else argv)
    overrides = [word for word in argv if word.startswith("--config.")]
    arguments = parser.parse_args([word for word in argv if word not in overrides])
    arguments.overrides = overrides
    if arguments.run is commands.train and not arguments.config:
        parser.error("give --config or a command")
    if arguments.run is not commands.train and (overrides or arguments.config):
        parser.error("--config goes without a command")
    logger = logging.getLogger("targ_jax")
    logger.handlers, logger.propagate = [logging.StreamHandler()], False
    logger.setLevel(logging.INFO)
    gc.set_threshold(50_000)  # by default, a tenth of start-up goes to looking for garbage
    try:
        arguments.run(arguments)
    except (TargError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except Interrupted as reason:
        print(f"stopped: {reason}", file=sys.stderr)
        return EXIT_INTERRUPTED
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
