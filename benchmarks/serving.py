"""Loads the server on loopback with many clients, while its knowledge is edited."""

import argparse
import asyncio
import csv
import itertools
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import aiohttp
import psutil

from targ_jax import Targ
from targ_jax.data.types import Knowledge
from targ_jax.reading.knowledge import read_knowledge
from targ_jax.report.tables import markdown

_SAMPLE = 640  # requests, for a rate that is only compared with
_PARTS, _EDIT_SECONDS = 4, 10


def questions(knowledge: Knowledge) -> Iterator[str]:
    """No two are the same, so no cache helps."""
    rng = random.Random(0)
    return (f"{rng.choice(knowledge).question} ({number})" for number in itertools.count())


def write_faq(knowledge: Knowledge, path: Path, version: int) -> None:
    with path.with_suffix(".new").open("w", newline="", encoding="utf-8") as file:
        rows = [(faq.name, faq.question, faq.text) for faq in knowledge]
        rows.append(("", "Which version is this?", f"It is version {version}."))
        csv.writer(file).writerows([("topic", "question", "answer"), *rows])
    path.with_suffix(".new").replace(path)


async def load(url: str, asked: Iterator[str], clients: int, count: int) -> list[str]:
    """Requests a second, the median and 99th percentile in ms, and how many failed."""
    times, failures, each = [], 0, itertools.islice(asked, count)

    async def client(session: aiohttp.ClientSession) -> None:
        nonlocal failures
        for question in each:
            sent, body = time.perf_counter(), {"messages": [{"role": "user", "content": question}]}
            async with session.post(f"{url}/v1/chat/completions", json=body) as response:
                answered = "choices" in await response.json()
            failures += not answered
            times.append(1000 * (time.perf_counter() - sent))

    started = time.perf_counter()
    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(client(session) for _ in range(clients)))
    rate, ranks = count / (time.perf_counter() - started), statistics.quantiles(times, n=100)
    return [f"{rate:.0f}", f"{ranks[49]:.0f}", f"{ranks[98]:.0f}", str(failures)]


async def rows(
    url: str, server: psutil.Process, knowledge: Knowledge, faq: Path, clients: int, requests: int
) -> list[list[str]]:
    async def keep_editing() -> None:
        for version in itertools.count(1):
            write_faq(knowledge, faq, version)
            await asyncio.sleep(_EDIT_SECONDS)

    async def row(name: str, clients: int, count: int) -> list[str]:
        figures = await load(url, asked, clients, count)
        async with aiohttp.request("GET", f"{url}/metrics") as response:
            lines = (await response.text()).splitlines()
        reloads = sum(float(x.split()[1]) for x in lines if x.startswith("targ_reloads_total"))
        return [name, *figures, f"{reloads:.0f}", f"{server.memory_info().rss / 1e6:,.0f}"]

    asked = questions(knowledge)
    found = [await row("One client", 1, min(_SAMPLE, requests))]
    editing, part = asyncio.create_task(keep_editing()), requests // _PARTS
    for number in range(1, _PARTS + 1):
        found.append(await row(f"{clients} clients, to request {number * part:,}", clients, part))
    editing.cancel()
    return found


def bulk_rate(bot: Targ, asked: Iterator[str], count: int) -> float:
    bot.respond_all([*itertools.islice(asked, count)])
    started = time.perf_counter()
    bot.respond_all([*itertools.islice(asked, count)])
    return count / (time.perf_counter() - started)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--knowledge", required=True, help="FAQs, of which a copy is served")
    parser.add_argument("--model")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--requests", type=int, default=20_000)
    arguments = parser.parse_args(argv)

    knowledge, model, count = (
        read_knowledge(arguments.knowledge),
        arguments.model,
        arguments.requests,
    )
    with tempfile.TemporaryDirectory() as folder:
        write_faq(knowledge, faq := Path(folder) / "faq.csv", 0)
        rate = bulk_rate(Targ.load(model, faq), questions(knowledge), min(_SAMPLE, count))
        command = [sys.executable, "-m", "targ_jax.main", "serve", "--port=0", f"--knowledge={faq}"]
        command += [f"--model={model}"] if model else []
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = next(x for x in server.stderr or () if "Serving on" in x).split()[-1]
                process = psutil.Process(server.pid)
                found = asyncio.run(rows(url, process, knowledge, faq, arguments.clients, count))
            finally:
                server.terminate()
    header = ["Load", "Replies a second", "Median, ms", "99%, ms", "Failed", "Reloads", "MB"]
    print(markdown(header, [["`respond_all`", f"{rate:.0f}", *[""] * 5], *found]))


if __name__ == "__main__":
    main()
