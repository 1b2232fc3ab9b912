"""python -m benchmarks.load BUNDLE [--row NAME]...

Needs Linux, two cores, wrk, Redis, PostgreSQL and the extras `dev` and `bench`. The API, or one of
its peers, has a core to itself; the servers and wrk share the other. All answers are simulated.
"""

import json
import os
import time
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import Annotated
from unittest.mock import patch

import psycopg
import typer

from benchmarks.load import growth, throughput
from benchmarks.load.bench import Bench
from benchmarks.load.courses.size import memory
from benchmarks.load.courses.speed import many_courses
from benchmarks.load.histories import count_answers
from benchmarks.load.machine import OTHER_CORE, peak_megabytes
from benchmarks.load.row import Row
from tests.support.requests import ok

_OTHERS = ("mosec", "latency", "processes", "late", "catalogue", "flush", "courses", "memory")
Name = StrEnum("Name", [*throughput.SHARES, *_OTHERS])


def measure(bench, names, history, catalogue):
    kinds = [kind for kind in throughput.SHARES if kind in names]
    if kinds or "mosec" in names:
        yield from throughput.shares(bench, kinds, "mosec" in names)
    if "latency" in names:
        yield from throughput.latency(bench)
    if "processes" in names and bench.redis:
        yield from throughput.two_processes(bench)
    yield Row("the API's peak memory so far, MB", peak_megabytes(bench.api.process))
    if bench.redis:
        yield from storage(bench)
    if "late" in names:
        yield from growth.late_answer(bench, history)
    if "catalogue" in names:
        yield from growth.large_catalogue(bench, catalogue)
    # Last, as it leaves the cache cold.
    if "flush" in names and bench.redis:
        yield from growth.after_flush(bench)


def storage(bench):
    with psycopg.connect(bench.postgres.url()) as connection:
        (log,) = connection.execute("SELECT pg_total_relation_size('interactions')").fetchone()
    yield Row("bytes of an answer in PostgreSQL", log / count_answers())
    yield Row(
        "kB of a learner in Redis",
        bench.redis.client().info()["used_memory"] / bench.learners / 1000,
    )


def show(rows):
    for each in rows:
        print(each, flush=True)


def main(
    bundle: Path,
    row: Annotated[list[Name] | None, typer.Option(help="Only these rows.")] = None,
    learners: int = 100_000,
    history: Annotated[int, typer.Option(help="Answers before the late one.")] = 100_000,
    catalogue: Annotated[int, typer.Option(help="Questions in the large one.")] = 500_000,
    seconds: int = 3,
    rounds: int = 3,
    device: str = "cpu",
    embedded: Annotated[bool, typer.Option(help="SQLite and the in-process cache.")] = False,
):
    began = time.monotonic()
    os.sched_setaffinity(0, [OTHER_CORE])
    for name in [name for name in os.environ if name.startswith("KTSERVE_")]:
        del os.environ[name]
    names = set(row or Name)
    if names - {"courses", "memory"}:
        with ExitStack() as running, patch.dict(os.environ):
            bench = Bench(running, bundle, learners, seconds, rounds, device, embedded)
            print(ok(bench.api.client.get("/readyz")), flush=True)
            try:
                show(measure(bench, names, history, catalogue))
            finally:
                for name, figures in bench.figures.items():
                    print(f"  {name}: {json.dumps(figures)}")
    if "courses" in names:
        show(many_courses(bundle, seconds, rounds, embedded))
    if "memory" in names:
        show(memory(bundle))
    print(f"This took {time.monotonic() - began:.0f} s.")


if __name__ == "__main__":
    typer.run(main)
