"""Requests that are spread over many trained courses, against the same in one."""

from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.load.courses.neighbours import neighbours
from benchmarks.load.courses.setup import (
    add_courses,
    back_ends,
    seed,
    some_questions,
    trained_service,
)
from benchmarks.load.courses.size import idle
from benchmarks.load.progress import run_to_the_end
from benchmarks.load.row import Row
from benchmarks.load.wrk import Load, Wrk

COURSES, LEARNERS = 50, 100
_KINDS = {"twenty": ("GET 20", 0.2, 0.5), "one": ("POST one", None, None)}
# Room for every model. A course whose model is not loaded writes faster, and reads far slower.
_MODEL_MEGABYTES = 2000


def many_courses(bundle, seconds, rounds, embedded):
    questions = some_questions(bundle)
    with back_ends(embedded) as (postgres, empty), ExitStack() as running:
        settings = empty("many") | {"model_megabytes": str(_MODEL_MEGABYTES)}
        api = running.enter_context(trained_service(bundle, settings, "--train"))
        if postgres:
            yield from idle(api, settings, postgres)
        names = [f"c{n + 1}" for n in range(COURSES)]
        add_courses(settings, names, trained=True, questions=questions)
        for name in names:
            seed(api, f"/courses/{name}", LEARNERS, questions)
        seed(api, "", COURSES * LEARNERS, questions)

        (listed := Path(settings["data_dir"], "questions")).write_text("\n".join(questions))
        wrk = Wrk(listed, LEARNERS, seconds)
        for kind, (label, *targets) in _KINDS.items():
            loads = (
                Load(api.port, kind, learners=COURSES * LEARNERS),
                Load(api.port, kind, courses=COURSES),
            )
            rates = [
                [run_to_the_end(api.client, wrk, load).rate for load in loads]
                for _ in range(rounds)
            ]
            one, many = map(median, zip(*rates, strict=True))
            yield Row(f"{label} a second, one course", one)
            yield Row(f"{label}, {COURSES} trained courses / one", many / one, *targets)
        yield from neighbours(api, wrk, questions)
