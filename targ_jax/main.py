"""Answer from your knowledge with TARG. With no command, trains the run that --config describes."""

import argparse
import gc
import io
import logging
import sys
from collections.abc import Sequence

from targ_jax.cli import commands
from targ_jax.errors import Interrupted, TargError
from targ_jax.serving.settings import KEY_VARIABLE, Settings
from targ_jax.settings import DTYPES

EXIT_INTERRUPTED = 75  # EX_TEMPFAIL: the launch scripts take it to mean "run me again"

_SERVER_FLAGS = {"port": int, "max_body_bytes": int, "max_queue": int, "reload_seconds": float}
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

    files, answering = _knowledge_flags(), [_knowledge_flags(), _answering_flags(), running]
    chat = add("chat", help="ask questions of your knowledge", parents=answering)
    chat.set_defaults(run=commands.chat)

    inspect = add("inspect", help="show what is read from your files", parents=[files])
    inspect.set_defaults(run=commands.inspect)

    evaluate = add("evaluate", help="score the replies to your own questions", parents=answering)
    evaluate.add_argument("--questions", required=True, metavar="FILE", help="a table or .jsonl")
    evaluate.add_argument("--output", required=True, metavar="DIR", help="for the report")
    evaluate.add_argument("--precision", type=_share, help="find the threshold that gives this")
    evaluate.set_defaults(run=commands.evaluate)

    serve = add("serve", help="answer over HTTP, as OpenAI's API does", parents=answering)
    serve.add_argument("--host", default=Settings.host, help=f"any other needs ${KEY_VARIABLE}")
    for name, kind in _SERVER_FLAGS.items():
        serve.add_argument(
            f"--{name}",
            type=kind,
            default=getattr(Settings, name),
            metavar="N",
            help="default: %(default)s",
        )
    serve.set_defaults(run=commands.serve)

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

    compare = add("compare", help="show runs side by side, with paired intervals")
    compare.add_argument(
        "runs", nargs="+", metavar="RUN", help="the others are set against the first"
    )
    compare.set_defaults(run=commands.compare)

    export = add("export", help="write a model for PyTorch, or back", parents=[model])
    export.add_argument("--output", required=True, metavar="DIR")
    export.add_argument("--without_knowledge", action="store_true", help="which may be private")
    export.set_defaults(run=commands.export)
    return parser


def _knowledge_flags() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False)
    add = parser.add_argument_group("knowledge").add_argument
    add("--knowledge", action="append", metavar="PATH", help="a file or folder; may be repeated")
    add("--columns", default="", metavar="ROLE=NAME,...", help="such as question=Frage")
    add("--encoding", default="UTF-8", help="of text files, such as cp1252")
    add("--strict", action="store_true", help="stop at a file or row that is bad")
    return parser


def _answering_flags() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False)
    add = parser.add_argument_group("replies").add_argument
    add("--model", metavar="DIR", help="a run's model/ folder or a hub name, if you have one")
    add("--revision", help="of a model on the hub")
    add("--encoder", metavar="NAME", help="to search with, if there is no model")
    add("--threshold", type=_share, help="the least confidence for an answer")
    add("--phrases", metavar="FILE", help="a JSON object of fixed phrases to replace")
    add("--writer", metavar="URL", help="an OpenAI-compatible API that words the replies")
    add("--writer_model", default="", metavar="NAME")
    add("--verifier", metavar="NAME", help="the entailment model that checks written replies")
    return parser


def _share(text: str) -> float:
    if not 0 <= (value := float(text)) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not from 0 to 1")
    return value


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
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe lacks most of Unicode
        sys.stdout.reconfigure(errors="backslashreplace")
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
