"""Times targ-jax and each installed peer in turn, and prints a table.

Give a trained --model with its --config and any --config.FIELD=VALUE. Without them it needs no
network and no data: it runs random weights of the real shapes on the bundled sample.
Those repeat themselves, which flatters the drafting of single replies.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.speed.contenders import PEERS, Contender
from benchmarks.speed.job import Facts, Job, Timing
from targ_jax.report.tables import markdown

_HEADER = ["Work", "Contender", "Median, ms", "Our lead", "Warm-up, s", "Peak GB", "Of the peak"]


def in_own_process(job: Job, contender: Contender, result: Any) -> Any:
    """What the contender's function returns, read as the type `result`."""
    folder = Path(job.folder)
    (folder / "job.json").write_bytes(msgspec.json.encode(job))
    command = [sys.executable, "-m", "benchmarks.speed.contenders", str(folder / "job.json")]
    command += [contender.function, msgspec.json.encode(contender.arguments).decode()]
    # No compiled program is kept from one contender for the next, so warm-ups are whole.
    caches = {"JAX_COMPILATION_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
    if job.random_weights:
        caches["TARG_CACHE"] = f"{folder}/cache"
    caches["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.1"
    finished = subprocess.run(
        [*command, str(folder / "result.json")],
        env=os.environ | caches,
        capture_output=True,
        text=True,
    )
    if finished.returncode:
        sys.exit(f"{contender.name} failed:\n{finished.stderr[-4000:]}")
    return msgspec.json.decode((folder / "result.json").read_bytes(), type=result)


def rows(job: Job, facts: Facts, work: str) -> Iterator[list[str]]:
    contenders = [Contender("targ-jax", f"ours.{work}")]
    contenders += [peer for peer in PEERS[work] if peer.can_run(facts.device)]
    timings: list[Timing] = []
    for contender in contenders:
        timings.append(timing := in_own_process(job, contender, Timing))
        share = facts.operations.get(work, 0) / timing.seconds / facts.peak
        row = [work, contender.name, f"{1000 * timing.seconds:,.1f}"]
        row.append(f"{timing.seconds / timings[0].seconds:.2f}x" if timings[1:] else "")
        row += [f"{timing.warm_up_seconds:.1f}", f"{timing.gigabytes:.1f}"]
        row.append(f"{share:.0%}" if share else "")
        print(*row, sep="\t", file=sys.stderr)
        yield row


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--config", default="configs/quickstart.py")
    parser.add_argument("--model", metavar="DIR")
    parser.add_argument("--works", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--passages", type=int, default=10_000, help="in the work of loading")
    arguments, overrides = parser.parse_known_args(argv)

    with tempfile.TemporaryDirectory() as folder:
        model = arguments.model or f"{folder}/model"
        sizes = arguments.works, arguments.passages
        job = Job(arguments.config, overrides, model, folder, not arguments.model, *sizes)
        job, facts = in_own_process(job, Contender("setup", "prepare.prepare"), tuple[Job, Facts])
        table = [row for work in arguments.works for row in rows(job, facts, work)]
        print(markdown(_HEADER, table))
    print(
        f"\n{facts.device}: matrix products peak at {facts.peak / 1e9:,.0f} GFLOP/s. "
        f"{facts.factoids:,} factoids."
    )
    if "training" in arguments.works:
        print(f"{facts.padding:.1%} of our training tokens are padding.")


if __name__ == "__main__":
    main()
