"""A seeded service, and the runs that all rows share."""

import json
import os
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.load.histories import count_answers, seed
from benchmarks.load.machine import API_CORE, cpu_seconds, on_cores
from benchmarks.load.progress import run_to_the_end
from benchmarks.load.wrk import Load, Wrk
from models.bundle import read_questions
from tests.support.processes import Api, ktserve
from tests.support.requests import answer, ok, post
from tests.support.servers import PostgresServer, RedisServer, wait_until

# A learner in a tutor's loop takes many turns, so those requests come from fewer learners.
_IN_THE_LOOP = 1000
_GOALS = 10


class Bench:
    def __init__(self, running, bundle, learners, seconds, rounds, device, embedded):
        self.running, self.bundle, self.learners = running, bundle, learners
        self.seconds, self.rounds = seconds, rounds
        self.in_the_loop = min(learners, _IN_THE_LOOP)
        self.folder = Path(running.enter_context(TemporaryDirectory()))
        self.bank = read_questions(bundle)
        self.questions = [question.id for question in self.bank]
        self.figures = {}
        (self.folder / "questions").write_text("\n".join(self.questions))
        (self.folder / "goals").write_text("\n".join(_goals(self.bank)))
        self._wrk = Wrk(self.folder / "questions", learners, seconds, self.folder / "goals")

        os.environ.update(KTSERVE_DATA_DIR=str(self.folder), KTSERVE_DEVICE=device)
        self.postgres = self.redis = None
        if not embedded:
            postgres = PostgresServer("-c", "shared_buffers=1GB", "-c", "max_wal_size=4GB")
            self.postgres, self.redis = map(running.enter_context, (postgres, RedisServer()))
            os.environ["KTSERVE_DATABASE_URL"] = self.postgres.url()
            os.environ["KTSERVE_REDIS_URL"] = self.redis.url()
        ktserve("models", "add", bundle, "--activate")
        with on_cores(API_CORE):
            self.api = running.enter_context(Api("--no-train"))
        seed(self.api.client, learners, self.questions)
        ok(self.api.client.get("/learners/l1/recommendations"))  # It loads the catalogue.
        self._drain()

    def load(self, kind):
        usual = {
            "next": {"learners": self.in_the_loop},
            "recommend": {"connections": 8},
            "all": {"connections": 8},
        }
        return Load(self.api.port, kind, **usual.get(kind, {}))

    def run(self, load):
        if load.port != self.api.port:
            return self._wrk(**load._asdict())
        run = run_to_the_end(self.api.client, self._wrk, load)
        self._drain()
        return run

    def rates(self, loads, ours=(), rounds=None):
        """Medians by name. Rounds alternate between the loads, so that a drift touches all alike.

        It checks that acknowledged answers are stored. `ours` has the ports of further APIs.
        """
        before, runs, stores = count_answers(), defaultdict(list), []
        # Not counted: the first turn of each learner in the loop reads their log.
        warming = [(None, load) for load in loads.values() if load.kind == "next"]
        for name, load in warming + list(loads.items()) * (rounds or self.rounds):
            runs[name].append(run := self.run(load))
            if load.port in (self.api.port, *ours):
                stores.append(run)
        stored = count_answers() - before
        acknowledged = sum(run.answers_acknowledged for run in stores)
        # wrk hangs up on what is in flight when its time is up.
        if not acknowledged <= stored <= sum(run.answers_sent for run in stores):
            raise RuntimeError(
                f"{acknowledged} answers were acknowledged, and {stored} are stored."
            )
        for name in loads:
            self.figures[name] = {
                figure: round(median(getattr(run, figure) for run in runs[name]), 2)
                for figure in ("rate", "p50_ms", "p99_ms", "unlearned")
            }
        return {name: self.figures[name]["rate"] for name in loads}

    def _drain(self):
        """Requests that were in flight go on after wrk has hung up, and would slow the next run."""

        def idle():
            post(self.api.client, answer("waits for the queue", event_id="once"))
            before = cpu_seconds(self.api.process)
            time.sleep(0.2)
            return cpu_seconds(self.api.process) - before < 0.015

        wait_until(idle, "an idle API")


def _goals(bank):
    """Lines of three skills as JSON, and their questions, from the skills that have the most."""
    by_skill = defaultdict(list)
    for question in bank:
        for skill in question.skills:
            by_skill[skill].append(question.id)
    largest = sorted(by_skill, key=lambda skill: -len(by_skill[skill]))[: 3 * _GOALS]
    for first in range(0, len(largest), 3):
        goal = largest[first : first + 3]
        yield "\t".join([json.dumps(goal), *(name for skill in goal for name in by_skill[skill])])
