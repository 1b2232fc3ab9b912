"""What a chain of 20,000 skills costs its own course, and the `/next` of another."""

import os
import time
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.floods import flooding
from tests.support.processes import Api, ktserve
from tests.support.requests import answer, ok

_SKILLS, _CLIENTS, _SECONDS, _REQUESTS = 20_000, 4, 3, 20
# By course: its length, and which of its skills have a question.
_CHAINS = {
    "short": (12, range(12)),
    "long": (_SKILLS, range(_SKILLS)),
    "units": (_SKILLS, [0]),
}


def _fill(client, course, length, asked):
    client.put(f"/courses/{course}", json={}).raise_for_status()
    bank = [{"question_id": f"q{n}", "skills": [f"s{n}"]} for n in asked]
    ok(client.put(f"/courses/{course}/questions", json=bank))
    needs = [{"skill": f"s{n}", "prerequisites": [f"s{n - 1}"]} for n in range(1, length)]
    ok(client.put(f"/courses/{course}/skills", json=needs))
    ok(client.post(f"/courses/{course}/interactions", json=answer("l", f"q{asked[-1]}", False)))


def _median_wait(client):
    times, until = [], time.monotonic() + _SECONDS
    while (began := time.monotonic()) < until:
        ok(client.post("/courses/short/learners/l/next", json={"skills": ["s11"]}))
        times.append(time.monotonic() - began)
        time.sleep(0.01)
    return np.median(times)


def _cpu_of_a_request(api, path, body):
    server = psutil.Process(api.process.pid)
    ok(api.client.post(path, json=body))
    before = sum(server.cpu_times()[:2])
    for _ in range(_REQUESTS):
        ok(api.client.post(path, json=body))
    return (sum(server.cpu_times()[:2]) - before) / _REQUESTS


def chain():
    """Simulated, on SQLite. Four clients ask for the top of one course's chain without pause."""
    with TemporaryDirectory() as folder:
        os.environ["KTSERVE_DATA_DIR"] = folder
        key = ktserve("keys", "create", "--role", "read", "--all-courses").stdout.strip()
        with Api("--no-train", KTSERVE_LEARN="off") as api:
            for course, shape in _CHAINS.items():
                _fill(api.client, course, *shape)
            for course, (length, _) in _CHAINS.items():
                path, body = f"/courses/{course}/learners/l/next", {"skills": [f"s{length - 1}"]}
                costs = [
                    _cpu_of_a_request(api, path, body | {"strategy": strategy}) * 1000
                    for strategy in ("learn", "placement")
                ]
                alone = _median_wait(api.client)
                with flooding(api.port, key, _CLIENTS, "POST", path, body):
                    slower = _median_wait(api.client) / alone
                print(
                    f"{course}: {costs[0]:.0f} ms of CPU for learn and {costs[1]:.0f} for "
                    f"placement. The short chain's /next takes {slower:.1f} times as long."
                )
