"""An import: compare the whole file with the log, and only then store it, chunk by chunk."""

import time
from typing import NamedTuple

from sqlalchemy import Connection

from app.clock import now_micros
from app.importing import catalogue
from app.importing.erased import without_erased
from app.importing.matching import EventConflictError
from app.importing.overlap import Overlap
from app.importing.plan import Plan, Progress, compared, make_plan
from app.importing.quiz_name import check_quiz_name
from app.importing.rows import Chunk, FileRows
from app.storage import imported, learners, tags
from app.storage.answers import Answer
from app.storage.database import Database
from app.storage.interactions import Submission, record
from training.readers.reading import Reading

# A chunk's transaction holds up live answers: on SQLite all, and on PostgreSQL the whole write
# batch of any replica that has an answer by one of its learners. So chunks are short.
CHUNK_ROWS = 500


class Summary(NamedTuple):
    imported: int
    duplicates: int  # stored already, erased, or repeated in the file


def import_answers(
    database: Database,
    reading: Reading,
    overlap: Overlap | None = None,
    progress: Progress = lambda stage, done, total: None,
    *,
    dry_run: bool = False,
) -> Summary:
    """Store what is new in a file. After an interruption, the same call stores the rest."""
    rows = FileRows(reading.rows)
    plan = make_plan(database, rows, overlap, progress)
    if reading.account.guessed_quiz:
        returning = compared(database, rows, plan.returning, overlap, "Comparing", progress)
        check_quiz_name(reading.account.guessed_quiz, returning)
    if dry_run:
        new = _count_new(database, rows, plan, progress)
    else:
        filled = catalogue.fill(database, reading.questions)
        skills = {question_id: tags.encode(own) for question_id, own in filled.items()}
        new = _store_all(database, rows, plan, skills, progress)
    return Summary(new, len(rows) - new + reading.account.repeats)


def _count_new(database: Database, rows: FileRows, plan: Plan, progress: Progress) -> int:
    pending = compared(database, rows, plan.pending, plan.overlap, "Counting", progress)
    return sum(len(plan.new_answers(own, stored)) for _, own, stored in pending)


def _store_all(
    database: Database, rows: FileRows, plan: Plan, skills: dict[str, str], progress: Progress
) -> int:
    stored, resume = 0, 0.0
    for chunk, done in rows.chunks(CHUNK_ROWS, plan.pending):
        now = now_micros()
        newcomers = {
            name: imported.newcomer([(plan.marked(r.answer), r.digest) for r in own], skills, now)
            for name, own in chunk.items()
            if name not in plan.returning
        }
        time.sleep(max(0, resume - time.monotonic()))
        began = time.monotonic()
        for name in database.write(imported.add_newcomers, newcomers) if newcomers else ():
            stored += len(chunk.pop(name))
        try:
            stored += database.write(_store, chunk, plan, now) if chunk else 0
        except EventConflictError as error:
            raise EventConflictError(
                f"{error} It arrived during the import, which stopped after {stored:,} answers."
            ) from None
        if database.embedded:
            # SQLite's writers poll for the lock and do not queue, so a service needs these gaps.
            resume = began + (time.monotonic() - began) * 1.5
        progress("Storing", done, len(rows))
    return stored


def _store(connection: Connection, chunk: Chunk, plan: Plan, now: int) -> int:
    # Rows are paired again under the lock, because answers may have come since the check.
    locked = learners.lock(connection, chunk)
    known = [learner_id for learner_id, learner in locked.items() if learner.arrivals]
    stored = imported.answers_of(connection, known) if known else {}
    answers = [
        _placed(answer, locked[learner_id].last_order_key)
        for learner_id, rows in without_erased(connection, chunk, plan.overlap).items()
        for answer in plan.new_answers(rows, stored.get(learner_id, []))
    ]
    answering = {answer.learner_id for answer in answers}
    learners.drop_unused(connection, (locked[name] for name in locked.keys() - answering))
    if not answers:
        return 0
    (receipts,) = record(connection, [Submission(answers)], now).receipts
    return sum(status == "recorded" for status, _ in receipts)


def _placed(answer: Answer, last_order_key: int) -> Answer:
    """Rows with no time near them follow what is stored, and precede timed answers to come."""
    return answer._replace(order_key=last_order_key + 1) if answer.order_key is None else answer
