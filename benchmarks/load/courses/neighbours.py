"""How one course is answered while another imports, retrains or floods."""

import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import numpy as np

from benchmarks.load.progress import caught_up
from benchmarks.load.row import Row
from tests.support.requests import answer, job_when, ok

QUIET, BUSY = "/courses/c2", "/courses/c1"
_IMPORTED = 100_000
_SECONDS = 4


def neighbours(api, wrk, questions):
    client = api.client
    rows = (f"i{n // 50},{questions[n * 7 % len(questions)]},{n % 3 % 2}" for n in range(_IMPORTED))
    file = "\n".join(["learner_id,question_id,correct", *rows])

    def upload():
        ok(client.post(f"{BUSY}/admin/import?name=log.csv", content=file, timeout=600))

    def flood(kind):
        return lambda: wrk(api.port, kind, learners=100, courses=1, seconds=_SECONDS)

    found = {
        "nothing": _beside(client, questions, lambda: time.sleep(2)),
        f"an import of {_IMPORTED:,} answers": _beside(client, questions, upload),
    }
    with httpx2.Client(base_url=api.url + BUSY, headers=client.headers, trust_env=False) as busy:
        job = ok(busy.post("/admin/retrain"), 202)["job_id"]
        job_when(busy, job, lambda state: state["status"] != "queued")
        found["retraining"] = _beside(client, questions, lambda: time.sleep(2 * _SECONDS))
        if ok(busy.post(f"/admin/jobs/{job}/cancel"))["status"] != "cancelled":
            raise RuntimeError("The job ended before the measurement did.")
    for kind, name in (("twenty", "reads"), ("one", "answers"), ("array", "arrays of 1,000")):
        found[f"a flood of {name}"] = _beside(client, questions, flood(kind))
    for name, milliseconds in found.items():
        targets = (110, None, True) if "arrays" in name else ()
        yield Row(f"median ms of an answer and a read, beside {name}", milliseconds, *targets)


def _beside(client, questions, disturbance):
    """An answer and then a read, again and again. Any refusal ends the benchmark."""
    times, read = [], {"question_id": questions[:20]}
    caught_up(client)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(disturbance)
        while not running.done():
            began = time.perf_counter()
            ok(client.post(f"{QUIET}/interactions", json=answer("l1", questions[0])))
            ok(client.get(f"{QUIET}/learners/l1/predictions", params=read))
            times.append(1000 * (time.perf_counter() - began))
            time.sleep(0.02)
        running.result()
    return np.median(times)
