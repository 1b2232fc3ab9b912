"""A run lasts until the service has done the work that it put off."""

import time
from typing import NamedTuple

from benchmarks.load.wrk import ANSWERS_IN
from tests.support.requests import metrics

# A scrape takes time from the API, and a large batch changes no metric for a while.
_POLL_SECONDS, _STILL_SECONDS = 0.05, 0.5


class Progress(NamedTuple):
    recorded: float
    pending: float
    unlearned: float


def progress(client):
    total = metrics(client)
    return Progress(
        total("ktserve_answers_total", status="recorded"),
        total("ktserve_pending_answers"),
        total("ktserve_unlearned_answers_total"),
    )


def caught_up(client):
    """The moment from which nothing was pending and no answer came, and the progress then."""
    since, last = time.perf_counter(), progress(client)
    while last.pending or time.perf_counter() - since < _STILL_SECONDS:
        time.sleep(_POLL_SECONDS)
        asked, now = time.perf_counter(), progress(client)
        if now != last:
            since, last = asked, now
    return since, last


def run_to_the_end(client, wrk, load):
    """The rate counts every answer that was recorded, and the time to step and learn from them."""
    _, before = caught_up(client)
    run = wrk(**load._asdict())
    if not ANSWERS_IN[load.kind]:
        return run
    began = time.perf_counter() - run.requests / run.rate
    ended, after = caught_up(client)
    recorded = after.recorded - before.recorded
    return run._replace(
        rate=recorded / ANSWERS_IN[load.kind] / (ended - began),
        unlearned=(after.unlearned - before.unlearned) / recorded,
    )
