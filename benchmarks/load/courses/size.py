"""What a thousand courses cost, in use and idle."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks.load.courses.setup import (
    add_courses,
    back_ends,
    seed,
    some_questions,
    trained_service,
)
from benchmarks.load.machine import peak_megabytes
from benchmarks.load.row import Row
from tests.support.requests import ok

COURSES, TRAINED = 1000, 200
_IDLE_SECONDS = 3


def memory(bundle):
    """Embedded and with no settings, so that the process holds the cached states too."""
    questions, names = some_questions(bundle), [f"c{n}" for n in range(1, COURSES)]
    trained = names[:: COURSES // TRAINED]
    with back_ends(embedded=True) as (_, empty):
        settings = empty("size")
        with trained_service(bundle, settings) as api:
            add_courses(settings, names)
            add_courses(settings, trained, trained=True)

            def use(name):
                prefix, large = f"/courses/{name}", name in trained
                seed(api, prefix, 100 if large else 1, questions)
                chosen = ok(api.client.get(f"{prefix}/learners/l1/recommendations"))
                if (chosen["model_version"] != "starter") != large:
                    raise RuntimeError(f"{name} was served by {chosen['model_version']}.")

            with ThreadPoolExecutor(4) as pool:
                list(pool.map(use, names))
            peak = peak_megabytes(api.process)
            yield Row(f"peak MB with {COURSES:,} courses", peak, 600, lower_is_better=True)


def idle(api, settings, postgres):
    """Before any course has been used."""
    yield from _at_rest(api, postgres, "1 course")
    add_courses(settings, [f"idle{n}" for n in range(1, COURSES)])
    yield from _at_rest(api, postgres, f"{COURSES:,} courses")


def _at_rest(api, postgres, label):
    log = postgres.folder / "log"
    _log_statements(postgres, "all")
    before = log.stat().st_size
    time.sleep(_IDLE_SECONDS)
    statements = re.findall(rb"LOG: +(?:statement|execute)", log.read_bytes()[before:])
    _log_statements(postgres, "none")
    yield Row(f"threads at rest, {label}", psutil.Process(api.process.pid).num_threads())
    yield Row(f"statements a second at rest, {label}", len(statements) / _IDLE_SECONDS)


def _log_statements(postgres, which):
    postgres.execute(f"ALTER SYSTEM SET log_statement = '{which}'")
    postgres.execute("SELECT pg_reload_conf()")
