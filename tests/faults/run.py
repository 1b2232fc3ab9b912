"""One run of the fault test. The tests make short ones; this makes a long one:

python -m tests.faults.run BUNDLE [BUNDLE ...] --answers 200000 --faults 100

The seed fixes the faults and what each client draws, but not how they interleave.
"""

import json
import os
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import typer

from app.registry.bundles import Bundles
from app.settings import Settings
from app.storage.catalogue import questions
from app.storage.connection.migrate import open_database
from app.storage.control.courses import open_course
from tests.faults.audit import audit
from tests.faults.clients import Traffic, has_guest
from tests.faults.faults import Faults, ProductionFaults
from tests.faults.published import keep_published, published
from tests.faults.records import Seen, guest_of
from tests.faults.stored_log import read_log
from tests.support.processes import Api, Process
from tests.support.requests import read
from tests.support.servers import PostgresServer, RedisServer, wait_until

_CLIENTS = 6
# `ktserve`, but a cached state counts whatever the learner's token in SQL.
_UNCHECKED = (
    "from app.inference import seal; seal.CachedState.is_at = lambda *_: True;"
    "from app.cli.main import main; main()"
)


def run(paths, *, answers, faults, seed, embedded=False, unchecked=False):
    chance = random.Random(seed)
    with ExitStack() as running:
        outside = {name: value for name, value in os.environ.items() if "KTSERVE_" not in name}
        running.enter_context(patch.dict(os.environ, outside, clear=True))
        os.environ["KTSERVE_DATA_DIR"] = running.enter_context(TemporaryDirectory())
        # A killed replica cannot remove the file that it was importing.
        os.environ["TMPDIR"] = running.enter_context(TemporaryDirectory())
        if not embedded:
            postgres, redis = map(running.enter_context, (PostgresServer(), RedisServer()))
            os.environ |= {"KTSERVE_DATABASE_URL": postgres.url(), "KTSERVE_REDIS_URL": redis.url()}

        database = running.enter_context(closing(open_course(open_database(Settings()), "default")))
        database.write(keep_published)
        bundles = Bundles(database, Settings())
        versions = ["starter", *(bundles.add(path).version for path in paths)]
        bundles.activate(versions[-1])
        tags = {q.question_id: q.skills for q in database.read(questions.page, limit=200)}
        tags["known to no model"] = next(iter(tags.values()))
        database.write(questions.upsert, [{"question_id": q, "skills": tags[q]} for q in tags])

        launcher = {"launcher": (sys.executable, "-c", _UNCHECKED)} if unchecked else {}
        apis = [running.enter_context(Api(**launcher)) for _ in range(1 if embedded else 2)]
        running.callback(_show_errors, apis)
        common = (chance, apis, bundles, versions)
        if embedded:
            breaker = Faults(*common)
        else:
            worker = running.enter_context(Process("worker"))
            breaker = ProductionFaults(*common, postgres=postgres, redis=redis, worker=worker)

        traffic = Traffic([api.port for api in apis], list(tags), database)
        done = _break_under_load(traffic, breaker, answers, faults)
        breaker.check_recovery()
        records = traffic.records
        guests = [guest_of(name) for name in records.sent if has_guest(name)]
        names = {*records.sent, *records.wrong_files, *guests}
        logs = {name: _read_last(traffic, apis, name) for name in names}
        models = {version: bundles.load(version) for version in versions}
        breaches, skipped = audit(records, logs, breaker, models, published(database), tags)
    named = {read.content["estimates"] for read in records.reads}
    counts = records.counts() | {"reads during an erasure": skipped, "estimates read": len(named)}
    return {**counts, "faults": dict(done), "breaches": breaches}


def _show_errors(apis):
    """A 500 says nothing of its cause, and the logs go with the run."""
    for api in apis:
        errors = [line for line in api.output().splitlines() if '"errors":' in line]
        print(*errors[-20:], sep="\n", file=sys.stderr)


def _read_last(traffic, apis, learner):
    """The learner's final log, with a read from each replica that must fit it exactly."""
    while True:
        log, reads = read_log(traffic.database, learner), []
        for api in apis:
            began, reply = time.monotonic(), read(api.client, learner, *traffic.questions[-3:])
            reads.append(Seen(began, time.monotonic(), reply))
        # A request whose client hung up may still have been under way.
        if read_log(traffic.database, learner).content == log.content:
            traffic.records.reads += reads
            return log


def _break_under_load(traffic, breaker, answers, faults):
    """Every kind of fault comes in turn, shuffled, and answers flow between any two."""
    done, kinds = Counter(), []
    with ThreadPoolExecutor(_CLIENTS + 2) as pool:
        seeds = [breaker.random.getrandbits(32) for _ in range(_CLIENTS)]
        clients = [pool.submit(traffic.run_client, seed) for seed in seeds]
        for task in (traffic.run_importer, traffic.run_corrector):
            clients.append(pool.submit(task, breaker.random.getrandbits(32)))

        def let_flow(until):
            def enough():
                return traffic.records.answers >= until or any(client.done() for client in clients)

            wait_until(enough, "answers", seconds=600)

        try:
            share = answers / (faults + 1)
            for number in range(1, faults + 1):
                let_flow(max(number * share, traffic.records.answers + 100))
                kinds = kinds or breaker.random.sample(breaker.kinds(), len(breaker.kinds()))
                (fault := kinds.pop())()
                done[fault.__name__] += 1
            let_flow(max(answers, traffic.records.answers + 100))
        finally:
            traffic.stopping.set()
        for client in clients:
            client.result()
    return done


def main(
    bundles: list[Path],
    answers: int = 200_000,
    faults: int = 100,
    seed: int = 0,
    embedded: bool = typer.Option(False, help="One process on SQLite."),
    unchecked: bool = typer.Option(False, help="Take out the check of cached states."),
):
    options = {"seed": seed, "embedded": embedded, "unchecked": unchecked}
    result = run(bundles, answers=answers, faults=faults, **options)
    print(json.dumps(result, indent=1))
    sys.exit(bool(result["breaches"]))


if __name__ == "__main__":
    typer.run(main)
