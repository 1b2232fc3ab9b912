"""What finding a question's answers costs by a scan, and what an index would cost writes.

python -m benchmarks.question_answers DATABASE_URL [ANSWERS]

The database must be empty. The log is simulated: 100 answers a learner, on 1,000 questions.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import psutil

from app.answers.admission import Submission
from app.answers.answer import Answer, made_up_id
from app.answers.clock import now_micros
from app.settings import Settings
from app.storage.catalogue import unanswered, voiding
from app.storage.connection.course import CourseDatabase
from app.storage.connection.migrate import open_database
from app.storage.control.courses import open_course
from app.storage.log import interactions, listing, regrading
from app.transfer.importing.file import import_file
from app.transfer.importing.options import ImportOptions

QUESTIONS, EACH = 1000, 100
BATCH, BATCHES, ROUNDS = 200, 30, 3
BY = "benchmark"


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def fill(database: CourseDatabase, settings: Settings, answers: int) -> None:
    random = np.random.default_rng(0)
    log = {
        "learner_id": np.arange(answers) // EACH,
        "question_id": random.integers(QUESTIONS, size=answers),
        "correct": random.integers(2, size=answers),
    }
    with TemporaryDirectory() as folder:
        pl.DataFrame(log).write_csv(path := Path(folder, "log.csv"))
        import_file(database, settings, path, ImportOptions())


def bytes_written(database: CourseDatabase) -> int:
    """By this process to SQLite's files, or by PostgreSQL to its write-ahead log."""
    if database.embedded:
        return int(psutil.Process().io_counters().write_chars)
    position = "SELECT pg_current_wal_lsn() - '0/0'"
    return int(database.shared.read(lambda c: c.exec_driver_sql(position).scalar_one()))


def cost_of_a_batch(database: CourseDatabase, learners: int, random: Random) -> str:
    def write() -> None:
        drawn = ((random.randrange(learners), random.randrange(QUESTIONS)) for _ in range(BATCH))
        answers = [Answer(str(who), made_up_id(), str(what), True) for who, what in drawn]
        database.write(interactions.record, [Submission(answers)], now_micros())

    if not database.embedded:  # A page's first change after a checkpoint costs the most.
        database.shared.read(lambda connection: connection.exec_driver_sql("CHECKPOINT").close())
    before = bytes_written(database)
    taken = median(seconds(write) for _ in range(BATCHES))
    return f"{1000 * taken:.1f} ms, {(bytes_written(database) - before) / BATCHES / 1e6:.2f} MB"


def main(url: str, answers: int) -> None:
    settings = Settings(database_url=url, learn=False)
    database = open_course(open_database(settings), "default")
    fill(database, settings, answers)
    flips = iter([True, False] * ROUNDS)
    calls: dict[str, Callable[[], object]] = {
        "list": lambda: database.read(listing.of_question, "7", None, 10_000),
        "regrade": lambda: database.write_alone(regrading.regrade_all, "7", "inverted", BY),
        "void": lambda: voiding.put(database, [{"question_id": "7", "void": next(flips)}], BY),
        "sweep": lambda: unanswered.sweep(database),
    }
    for name, call in calls.items():
        print(f"{name}: {median(seconds(call) for _ in range(ROUNDS)):.2f} s")

    def run(sql: str) -> None:
        database.shared.migrate(lambda connection: connection.exec_driver_sql(sql).close())

    random = Random(0)
    for _ in range(ROUNDS):
        plain = cost_of_a_batch(database, answers // EACH, random)
        run("CREATE INDEX by_question ON interactions (course, question_id)")
        indexed = cost_of_a_batch(database, answers // EACH, random)
        run("DROP INDEX by_question")
        print(f"{BATCH} answers: {plain}. With an index by question: {indexed}")
    database.close()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 1_000_000)
