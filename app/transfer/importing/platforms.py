"""A file's xAPI accounts are the same learners as over HTTP."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from app.answers.answer import Answer
from app.storage.connection.course import CourseConnection, CourseDatabase
from app.storage.log import former_ids, platforms
from ingest.formats.statements import FORMAT
from ingest.platforms import Platform, Platforms
from ingest.reading import Reading
from models.errors import UserError

_CHUNK = 10_000


def read_with_platforms(
    database: CourseDatabase, read: Callable[[list[Platform]], Reading]
) -> Reading:
    """Nothing is registered yet, as the import may be refused or be a dry run."""
    reading = read(database.read(platforms.known).listed())
    if reading.report.format != FORMAT:
        return reading
    known = database.read(platforms.preview, [each.address for each in reading.report.platforms])
    if known.listed() != reading.report.platforms:
        # The reader could not know that a stored id has the prefix that it chose.
        reading = read(known.listed())
    return _without_repeats(database, reading, known)


def _without_repeats(database: CourseDatabase, reading: Reading, known: Platforms) -> Reading:
    """Answers that were stored or erased under a learner's former id count as duplicates."""
    if len(known.by_address) < 2:
        return reading
    time = pl.col("timestamp").dt.epoch("us").alias("answered_at")
    event_id = pl.col("event_id").fill_null("")
    rows = reading.rows.select("learner_id", event_id, "question_id", "correct", time)
    wanted: list[bool] = []
    for part in rows.iter_slices(_CHUNK):
        answers = [Answer(**row) for row in part.iter_rows(named=True)]
        repeats = database.read(former_ids.under_other_learner_ids, known, answers)
        wanted += (answer.key not in repeats for answer in answers)
    reading.report.repeats += wanted.count(False)
    return replace(reading, rows=reading.rows.filter(pl.Series(wanted, dtype=pl.Boolean)))


def register_platforms(connection: CourseConnection, assumed: Sequence[Platform]) -> None:
    """Before any answer is stored under the ids that the file was read with."""
    stored = platforms.register(connection, [each.address for each in assumed])
    if not set(assumed) <= set(stored.listed()):
        raise UserError("The platforms changed while the file was read. Import it again.")
