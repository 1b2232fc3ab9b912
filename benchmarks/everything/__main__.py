"""Times every route and command on a small and a large simulated course, and prints a table.

    python -m benchmarks.everything [--embedded] [--cpu]

Each single time goes to standard error. It fails if a route or a command was left out.
"""

import os
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from app.inference.redis_cache import RedisCache
from app.inference.seal import Kind, cache_key
from app.settings import Settings
from app.storage.connection.migrate import open_database
from app.storage.control.courses import open_course
from app.storage.log import learners
from benchmarks.everything.commands import Commands
from benchmarks.everything.course import COURSE, LARGE, LEARNERS, SMALL, VETERAN
from benchmarks.everything.routes import Routes
from benchmarks.everything.stopwatch import Stopwatch, cpu_time, table
from models.kinds import DEFAULT_MODEL
from tests.support.servers import PostgresServer, RedisServer

_ROUNDS = 3


def measure(watch, size, running, embedded):
    folder = Path(running.enter_context(TemporaryDirectory()))
    for name in [name for name in os.environ if name.upper().startswith("KTSERVE_")]:
        del os.environ[name]
    os.environ["KTSERVE_DATA_DIR"] = str(folder)
    if not embedded:
        os.environ["KTSERVE_DATABASE_URL"] = running.enter_context(PostgresServer()).url()
        redis = running.enter_context(RedisServer())
        os.environ["KTSERVE_REDIS_URL"] = redis.url()

    commands = Commands(watch, size, folder)
    commands.fill()
    version = commands.deploy(DEFAULT_MODEL)
    with commands.started("serve", "--no-train") as api:
        routes = Routes(api.client, watch, size)
        for _ in range(_ROUNDS):
            routes.round(version)
        if not embedded:
            for learner in LEARNERS.values():
                routes.warm(learner)
            watch.sizes.update(bytes_cached(redis))
        commands.deploy("bertkt")
        for _ in range(_ROUNDS):
            routes.loop("`bertkt` and the veteran", VETERAN)
    commands.evaluate(DEFAULT_MODEL)
    if size is SMALL:
        commands.once(version)
        commands.corrections()
    commands.empty()
    if size is SMALL and (left_out := routes.untimed() + commands.untimed()):
        sys.exit(f"Not timed: {', '.join(left_out)}.")


def bytes_cached(redis):
    with closing(open_database(Settings())) as database:
        heads = open_course(database, COURSE).read(learners.heads, list(LEARNERS.values()))
    cache = RedisCache(redis.url(), ttl_seconds=1)
    for kind, what in ((Kind.MODEL, "state"), (Kind.MASTERY, "mastery")):
        for who, name in LEARNERS.items():
            (value,) = cache.get([cache_key(heads[name].surrogate, kind)])
            yield f"{who}: {what} in Redis", len(value)


def main(
    embedded: Annotated[bool, typer.Option(help="SQLite, and no Redis.")] = False,
    cpu: Annotated[bool, typer.Option(help="CPU time of all servers, for a busy machine.")] = False,
):
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package is compiled.
    watches = [Stopwatch(cpu_time if cpu else time.perf_counter) for _ in range(2)]
    for watch, size in zip(watches, (SMALL, LARGE), strict=True):
        print(size, file=sys.stderr)
        with ExitStack() as running:
            measure(watch, size, running, embedded)
    print(*table(*watches), sep="\n")


if __name__ == "__main__":
    typer.run(main)
