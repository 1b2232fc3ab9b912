"""Bounded runs of wrk against loopback."""

import json
import subprocess
from itertools import count
from pathlib import Path
from typing import NamedTuple

from tests.support.processes import ADMIN_KEY

ANSWERS_IN = {"one": 1, "new": 1, "next": 1, "array": 1000, "twenty": 0, "all": 0, "recommend": 0}


class Load(NamedTuple):
    """The arguments of a run."""

    port: int
    kind: str
    prefix: str = ""
    connections: int = 64
    pause_ms: float = 0.0
    seconds: int | None = None
    learners: int | None = None
    courses: int = 0


class Run(NamedTuple):
    requests: int
    rate: float
    p50_ms: float
    p99_ms: float
    answers_sent: int
    answers_acknowledged: int
    unlearned: float = 0.0  # The share of answers that live learning left to a refit.


class Wrk:
    def __init__(self, questions: Path, learners: int, seconds: int, goals: Path | None = None):
        self._questions, self._learners, self._seconds = questions, learners, seconds
        self._goals, self._runs = goals or "", count(1)

    def __call__(
        self,
        port,
        kind,
        prefix="",
        connections=64,
        pause_ms=0.0,
        seconds=None,
        learners=None,
        courses=0,
    ):
        """With `courses`, requests go to `c1` and so on, each with that many `learners`."""
        command = [
            *("wrk", "--threads", 1, "--connections", connections, "--timeout", "60s"),
            *("--duration", f"{seconds or self._seconds}s"),
            *("--header", f"Authorization: Bearer {ADMIN_KEY}"),
            *(
                "--script",
                Path(__file__).with_name("requests.lua"),
                f"http://127.0.0.1:{port}{prefix}",
            ),
            *("--", kind, learners or self._learners, self._questions, next(self._runs)),
            *(pause_ms, courses, self._goals),
        ]
        output = subprocess.check_output(list(map(str, command)), text=True)
        done = json.loads(output.splitlines()[-1])
        if done["errors"]:
            raise RuntimeError(f"Requests failed:\n{output}")
        return Run(
            done["requests"],
            done["requests"] / done["seconds"],
            done["p50_ms"],
            done["p99_ms"],
            done["answers_sent"],
            done["requests"] * ANSWERS_IN[kind],
        )
