"""Statement ids and voidings in an xAPI file, which follow the same rules as over HTTP."""

from collections.abc import Iterator

import polars as pl

from app.storage.connection.course import CourseDatabase
from app.storage.imports import voidings
from app.storage.imports.register import Import
from app.storage.log import aliases, statements
from app.transfer.importing.plan import EventConflictError
from app.transfer.importing.rows import renamed
from ingest.containers.table import in_batches
from ingest.formats.statements import FORMAT
from ingest.problems import quoted
from ingest.reading import Reading

_CHUNK = 500


def check_statements(database: CourseDatabase, reading: Reading) -> int:
    """Raise if a statement's id is another learner's. Gives the stored answers that are voided."""
    named = _named(database, reading)
    for statement_id in named.filter(pl.col("event_id").is_duplicated())["event_id"]:
        raise _conflict(named, statement_id, "Nothing was stored.")
    for part in _parts(named):
        claimed = {statement_id: learner_id for learner_id, statement_id in part}
        for learner_id, statement_id, _ in database.read(statements.owners, claimed):
            if learner_id != claimed[statement_id]:
                raise _conflict(named, statement_id, "Nothing was stored.")
    voided = in_batches(reading.report.voided, _CHUNK)
    return sum(owner.counts for some in voided for owner in database.read(statements.owners, some))


def follow_voidings(database: CourseDatabase, reading: Reading, begun: Import) -> None:
    """Index the statements and apply the voidings, after the file's answers are stored."""
    named = _named(database, reading)
    taken = [each for part in _parts(named) for each in database.write(statements.index, part)]
    for some in in_batches(reading.report.voided, _CHUNK):
        database.write(voidings.void, begun, some)
    if taken:
        raise _conflict(named, taken[0], "That one arrived during the import, so both are stored.")


def _named(database: CourseDatabase, reading: Reading) -> pl.DataFrame:
    rows = reading.rows if reading.report.format == FORMAT else reading.rows.clear()
    named = rows.select("line", "learner_id", "event_id").drop_nulls()
    return renamed(
        named, database.read(aliases.present_ids, named["learner_id"].unique().to_list())
    )


def _parts(named: pl.DataFrame) -> Iterator[list[tuple[str, str]]]:
    return (part.rows() for part in named.drop("line").iter_slices(_CHUNK))


def _conflict(named: pl.DataFrame, statement_id: str, outcome: str) -> EventConflictError:
    line = named.filter(event_id=statement_id)["line"][-1]
    return EventConflictError(
        f"statement or line {line}: the id {quoted(statement_id)} is also that of another "
        f"learner's statement. {outcome}"
    )
