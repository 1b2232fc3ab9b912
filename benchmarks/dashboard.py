"""Seconds until each page of the dashboard has shown all its data, in a small and a large course.

python -m benchmarks.dashboard

The small course has 1,000 simulated learners. The large one has 100 copies of each.
The last line is "Count all", which reads every learner, and so grows with the course.
"""

import os
import shutil
import sys
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from urllib.parse import quote

from playwright.sync_api import Page, sync_playwright
from sqlalchemy import Text, cast, insert, literal, select, true

from app.settings import Settings
from app.storage.connection.course import CourseConnection
from app.storage.connection.migrate import open_database
from app.storage.control import courses
from app.storage.log import groups
from app.storage.schema import in_course, interactions, learners
from app.transfer.importing.file import store
from ingest.files import read_file
from ingest.log import Log
from tests.support.files import write_log
from tests.support.processes import ADMIN_KEY, Api
from training.data.simulate import simulate_course

COPIES = {"small": 1, "large": 100}
_REPEATS = 3
# Each copy of the course gets its own range of surrogates, shifted so that none is an original.
_BAND = 2**56
_SHOWN = """() => document.querySelector("main h1") && !document.querySelector(".waiting")
    && ![...document.querySelectorAll("td")].some((cell) => cell.textContent === "…")"""


def copy_learners(connection: CourseConnection, times: int) -> None:
    """In SQL, which is many times quicker than an import."""
    numbers = select(literal(1).label("n")).cte(recursive=True)
    numbers = numbers.union_all(select(numbers.c.n + 1).where(numbers.c.n < times))
    n = numbers.c.n
    changes = {
        interactions: {"learner": interactions.c.learner % _BAND + n * (_BAND + 1)},
        learners: {
            "surrogate": learners.c.surrogate % _BAND + n * (_BAND + 1),
            "learner_id": learners.c.learner_id + "." + cast(n, Text),
        },
    }
    for table, changed in changes.items():
        rows = select(*(changed.get(column.name, column) for column in table.c))
        rows = rows.join_from(table, numbers, true()).where(in_course(table))
        connection.execute(insert(table).from_select(table.c.keys(), rows))


def seed(folder: Path, log: Log) -> None:
    file = write_log(log, folder / "log.csv")
    members = log.answers["learner_id"].unique(maintain_order=True)[:30].to_list()
    with closing(open_database(Settings(data_dir=folder))) as shared:
        for name, copies in COPIES.items():
            shared.write(courses.put, name, courses.CourseChange(name=name))
            database = courses.open_course(shared, name)
            store(database, read_file(file, datetime.now(UTC)), file.name)
            database.write(groups.put, "a (simulated)", members)
            if copies > 1:
                database.write(copy_learners, copies - 1)


def seconds_to_show(page: Page, url: str) -> float:
    page.goto("about:blank")
    began = perf_counter()
    page.goto(url)
    while not page.evaluate(_SHOWN):
        page.wait_for_timeout(20)
    if failures := page.get_by_role("alert").all_inner_texts():
        sys.exit(failures[0])
    return perf_counter() - began


def measure(page: Page, url: str, log: Log) -> None:
    first = log.answers.row(0, named=True)
    pages = {
        "a class of 30": "class",
        "all learners": "class?all=1",
        "a search": "class?search=NER-5",
        "a learner": f"learner?id={quote(first['learner_id'])}",
        "a skill": f"skill?id={quote(first['skills'][0])}",
        "a question": f"question?id={quote(first['question_id'])}",
        "Questions": "questions",
        "Models": "models",
    }
    seconds_to_show(page, f"{url}/?course=small#key={ADMIN_KEY}")
    print(f"{'page':<16}first: small large   again: small large")
    for title, address in pages.items():
        cold, *warm = (
            [seconds_to_show(page, f"{url}/?course={name}#/{address}") for name in COPIES]
            for _ in range(1 + _REPEATS)
        )
        figures = [*cold, *map(median, zip(*warm, strict=True))]
        print(f"{title:<16}{'{:12.2f}{:6.2f}{:15.2f}{:6.2f}'.format(*figures)}", flush=True)


def count_all(page: Page, url: str) -> None:
    small, large = (
        seconds_to_show(page, f"{url}/?course={n}#/class?all=1&everyone=1") for n in COPIES
    )
    print(f"Count all, once: small {small:.1f}, large {large:.1f}")


def main() -> None:
    if any(name.upper().startswith("KTSERVE_") for name in os.environ):
        sys.exit("Unset the KTSERVE_ variables, so that this cannot reach a real database.")
    log = simulate_course(learners=1000, answers=20)
    with TemporaryDirectory() as folder:
        seed(Path(folder), log)
        settings = {"KTSERVE_DATA_DIR": folder, "KTSERVE_LEARN": "off"}
        with Api("--no-train", **settings) as api, sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            measure(page := browser.new_page(), api.url, log)
            count_all(page, api.url)


if __name__ == "__main__":
    main()
