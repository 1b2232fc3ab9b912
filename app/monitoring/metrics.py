"""Prometheus metrics. With several workers they meet in `PROMETHEUS_MULTIPROC_DIR`."""

import os
from collections import Counter as Tally
from collections.abc import Callable, Iterable, Iterator, Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from app.answers.admission import Receipt
from app.errors import UnavailableError
from app.storage.connection.course import DEFAULT_COURSE
from app.storage.connection.database import Database, shared_now
from app.storage.control import courses, jobs, registry, workers
from models.runtime import routing

_OWN = CollectorRegistry()
_OWN.register(routing.CALL_SECONDS)

REQUEST_SECONDS = Histogram(
    "ktserve_request_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
    registry=_OWN,
)
BATCH_SIZE = Histogram(
    "ktserve_batch_size",
    "Requests that shared one call.",
    ["lane"],
    buckets=(1, 2, 4, 8, 16, 32, 64, 128, 256),
    registry=_OWN,
)
PENDING = Gauge(
    "ktserve_pending_answers",
    "Answers that are committed, and not yet stepped and learned from.",
    multiprocess_mode="livesum",
    registry=_OWN,
)
UNLEARNED = Counter("ktserve_unlearned_answers", "Answers left to a refit.", registry=_OWN)
_ANSWERS = Counter("ktserve_answers", "Answers, by what became of them.", ["status"], registry=_OWN)
_STATEMENTS = Counter("ktserve_statements", "xAPI statements taken.", ["kind"], registry=_OWN)
_HITS = Counter("ktserve_cache_hits", "Cached states that matched the log.", registry=_OWN)
_MISSES = Counter("ktserve_cache_misses", "States that were absent or stale.", registry=_OWN)
CACHE_FAILURES = Counter("ktserve_cache_failures", "Calls to Redis that failed.", registry=_OWN)
_REPLAYS = Counter("ktserve_replays", "States rebuilt from the log.", registry=_OWN)
_CATCH_UPS = Counter("ktserve_catch_ups", "Stale states moved on by the log's tail.", registry=_OWN)
_REPLAYED = Counter("ktserve_replayed_answers", "Answers read to rebuild states.", registry=_OWN)


def count_answers(receipts: Iterable[Iterable[Receipt]]) -> None:
    for status, count in Tally(status for part in receipts for status, _ in part).items():
        _ANSWERS.labels(status).inc(count)


def count_statements(kinds: Mapping[str, int]) -> None:
    for kind, count in kinds.items():
        _STATEMENTS.labels(kind).inc(count)


def count_lookups(lookups: int, *, misses: int) -> None:
    _HITS.inc(lookups - misses)
    _MISSES.inc(misses)


def count_replays(*, whole: int, tails: int, answers: int) -> None:
    _REPLAYS.inc(whole)
    _CATCH_UPS.inc(tails)
    _REPLAYED.inc(answers)


class _Stored(Collector):
    """What SQL knows is read at each scrape, so that every process gives the same.

    No metric has a course as a label, as there may be thousands. A model's are of `default`.
    """

    def __init__(self, database: Database, cache_is_up: Callable[[], bool]) -> None:
        self._database = database
        self._cache_is_up = cache_is_up

    def collect(self) -> Iterator[Metric]:
        about = "Whether the cache took a write and a read in this scrape."
        yield GaugeMetricFamily("ktserve_cache_up", about, self._cache_is_up())
        up = GaugeMetricFamily("ktserve_database_up", "Whether SQL answered this scrape.")
        try:
            default = courses.open_course(self._database, DEFAULT_COURSE)
            active = default.read(registry.deployed).active
            quality = default.read(registry.get, active).quality or {}
            counts = self._database.read(jobs.count_in_all_courses)
            alive = len(self._database.read(workers.alive))
            course_count = self._database.read(courses.count)
            behind = self._database.read(courses.catching_up)
            now = self._database.read(shared_now)
            writable = not self._database.write_fault()
        except UnavailableError:
            up.add_metric([], 0)
            yield up
            return
        up.add_metric([], 1)
        yield GaugeMetricFamily("ktserve_database_writable", "Whether SQL takes writes.", writable)
        model = GaugeMetricFamily("ktserve_model_info", "The active model.", labels=["version"])
        model.add_metric([active], 1)
        queue = GaugeMetricFamily("ktserve_jobs", "Retraining jobs.", labels=["status"])
        for status in jobs.STATUSES:
            queue.add_metric([status], counts.get(status, 0))
        worker = GaugeMetricFamily("ktserve_workers", "Retraining workers that are alive.", alive)
        yield GaugeMetricFamily("ktserve_courses", "Courses.", course_count)
        about = "Courses that have not yet redone all that depends on a correction."
        yield GaugeMetricFamily("ktserve_courses_catching_up", about, len(behind))
        longest = (now - min(behind.values(), default=now)).total_seconds()
        about = "For how long the course that is furthest behind has been catching up."
        yield GaugeMetricFamily("ktserve_catching_up_seconds", about, longest)
        yield from (up, model, queue, worker)
        for figure in ("answers", "auc", "log_loss", "calibration_error", "unknown_share"):
            if quality.get(figure) is not None:
                about = "Of what is served, on answers that no version was trained on."
                yield GaugeMetricFamily(f"ktserve_live_{figure}", about, quality[figure])


def render(database: Database, cache_is_up: Callable[[], bool]) -> bytes:
    scrape = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(scrape)  # type: ignore[no-untyped-call]
    else:
        scrape.register(_OWN)
    scrape.register(_Stored(database, cache_is_up))
    return generate_latest(scrape)
