"""A conversation in the terminal, or through a pipe."""

import contextlib
import sys
import textwrap
from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from targ_jax.data.types import Reply, Turn
from targ_jax.responder import Responder

_EVIDENCE_SHOWN = 3
_EVIDENCE_LENGTH = 160
_MIN_PROBABILITY = 0.05
# Escape sequences in the knowledge must not drive the terminal.
_CONTROLS = dict.fromkeys([*range(32), *range(127, 160)], " ")


def converse(bot: Responder) -> None:
    """Answers each line of standard input. `/new` starts another dialogue, and `/quit` ends."""
    console = Console(soft_wrap=True)
    if sys.stdin.isatty():
        greeting = f"{len(bot.knowledge):,} factoids. /new starts again; /quit or Ctrl-D leaves."
        console.print(Text(greeting, "dim"))
    turns: list[Turn] = []
    for line in _lines(console):
        if line == "/quit":
            return
        if line == "/new":
            turns = []
        elif line:
            turns.append(Turn("user", line))
            reply = bot.respond(turns)
            turns.append(Turn("system", reply.text))
            console.print(_show(reply))


def _lines(console: Console) -> Iterator[str]:
    if not sys.stdin.isatty():
        for line in sys.stdin:
            console.print(Text("you> " + line.strip().translate(_CONTROLS)))
            yield line.strip()
        return
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401  gives `input` editing and history, where there is one
    with contextlib.suppress(EOFError):
        while True:
            yield input("you> ").strip()


def _show(reply: Reply) -> Text:
    said = "\n     ".join(line.translate(_CONTROLS) for line in reply.text.split("\n"))
    text = Text.assemble(("bot> ", "bold green"), (said, "bold"), "\n")
    if reply.kind in ("small_talk", "clarify"):
        return text
    if not reply.grounded:
        return text + Text(f"     {reply.confidence:4.0%} that the knowledge answers this\n", "dim")
    for rank, evidence in enumerate(reply.evidence[:_EVIDENCE_SHOWN]):
        if not rank or evidence.probability >= _MIN_PROBABILITY:
            start = textwrap.shorten(evidence.text, _EVIDENCE_LENGTH, placeholder=" …")
            line = f"{evidence.topic} ({evidence.source}): {start}".translate(_CONTROLS)
            text += Text.assemble(
                (f"     {evidence.probability:4.0%} ", "cyan"), (line, "dim"), "\n"
            )
    return text
