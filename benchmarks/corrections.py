"""How long a course takes to catch up after a correction, by the clock.

python -m benchmarks.corrections LOG.csv[.gz] [ANSWERS]

`ktserve serve` runs with no settings. The log's first answers are uploaded, and its first three
learners erased in turn: alone, and then while another course of that size is refitted and trained.
"""

import os
import sys
import time
from tempfile import TemporaryDirectory

import polars as pl

from tests.support.processes import Api
from tests.support.requests import learner_path, ok
from tests.support.servers import wait_until

_ERASURES = 3


def main(path: str, answers: int = 100_000) -> None:
    log = pl.read_csv(path, infer_schema=False, n_rows=answers)
    learners = iter(log["learner_id"].unique(maintain_order=True))
    with TemporaryDirectory() as folder, Api(KTSERVE_DATA_DIR=folder) as api:
        client = api.client

        def upload(prefix: str) -> None:
            sent = {"params": {"name": "log.csv"}, "content": log.write_csv(), "timeout": 600}
            ok(client.post(f"{prefix}/admin/import", **sent))

        def catch_up() -> None:
            wait_until(lambda: ok(client.get("/admin/learning"))["up_to_date"], "a refit", 900)

        def erase(beside: str) -> None:
            for _ in range(_ERASURES):
                began = time.monotonic()
                ok(client.delete(learner_path(next(learners))))
                catch_up()
                print(f"{beside}: {time.monotonic() - began:.1f} s, load {os.getloadavg()[0]:.1f}")

        upload("")
        catch_up()
        print("active:", ok(client.get("/admin/models"))["active"])
        erase("alone")
        client.put("/courses/other", json={}).raise_for_status()
        upload("/courses/other")
        erase("beside another course")


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
