"""An import: compare the whole file with the log, and only then store it, chunk by chunk."""

import time
from typing import NamedTuple

import polars as pl
from sqlalchemy import Connection

from app.clock import now_micros
from app.importing.matching import EventConflictError
from app.importing.overlap import Overlap
from app.importing.plan import Plan, Progress, make_plan
from app.importing.rows import Chunk, FileRows
from app.storage import imported, learners, questions
from app.storage.answers import Answer
from app.storage.database import Database
from app.storage.interactions import Submission, record
from training.readers.table import Reading

# A chunk's transaction holds up live answers: on SQLite all, and on PostgreSQL the whole write
# batch of any replica that has an answer by one of its learners. So chunks are short.
CHUNK_ROWS = 500


class Summary(NamedTuple):
    imported: int
    duplicates: int
    skipped: int
    learners: int
    questions: int
    notes: tuple[str, ...]


def import_answers(
    database: Database,
    reading: Reading,
    overlap: Overlap | None = None,
    progress: Progress = lambda stage, done, total: None,
) -> Summary:
    """Store what is new in a file. After an interruption, the same call stores the rest."""
    rows = FileRows(reading.rows)
    plan = make_plan(database, rows, overlap, progress)
    catalogue = _first_tags(reading.rows)
    for part in catalogue.iter_slices(CHUNK_ROWS):
        database.write(questions.fill, {name: tuple(tags) for name, tags in part.iter_rows()})

    stored = done = 0
    for chunk in rows.chunks(CHUNK_ROWS):
        began = time.monotonic()
        try:
            stored += database.write(_store, chunk, plan, now_micros())
        except EventConflictError as error:
            raise EventConflictError(
                f"{error} It arrived during the import, which stopped after {stored:,} answers."
            ) from None
        if database.embedded:
            # SQLite's writers poll for the lock and do not queue, so a service needs these gaps.
            time.sleep((time.monotonic() - began) / 2)
        done += sum(map(len, chunk.values()))
        progress("Storing", done, len(rows))
    return Summary(
        imported=stored,
        duplicates=len(rows) - stored + reading.repeats,
        skipped=reading.skipped,
        learners=reading.rows["learner_id"].n_unique(),
        questions=len(catalogue),
        notes=reading.notes,
    )


def _store(connection: Connection, chunk: Chunk, plan: Plan, now: int) -> int:
    # Rows are paired again under the lock, because answers may have come since the check.
    locked = learners.lock(connection, chunk)
    known = [learner_id for learner_id, learner in locked.items() if learner.arrivals]
    stored = imported.answers_of(connection, known) if known else {}
    answers = [
        _placed(answer, locked[learner_id].last_order_key)
        for learner_id, rows in chunk.items()
        for answer in plan.new_answers(rows, stored.get(learner_id, []))
    ]
    if not answers:
        return 0
    (receipts,) = record(connection, [Submission(answers)], now).receipts
    return sum(status == "recorded" for status, _ in receipts)


def _placed(answer: Answer, last_order_key: int) -> Answer:
    """Rows with no time near them follow what is stored, and precede timed answers to come."""
    return answer._replace(order_key=last_order_key + 1) if answer.order_key is None else answer


def _first_tags(rows: pl.DataFrame) -> pl.DataFrame:
    tags = pl.col("skills").filter(pl.col("skills").list.len() > 0).first()
    by_question = rows.group_by("question_id", maintain_order=True).agg(tags)
    return by_question.with_columns(pl.col("skills").fill_null([]))
