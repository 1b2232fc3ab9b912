"""A file's rows that are, or may be, answers that were erased."""

from typing import NamedTuple

from sqlalchemy import Connection

from app.importing.matching import CLOCK_ERROR
from app.importing.overlap import Overlap, OverlapError
from app.importing.rows import Chunk, FileRows, Row
from app.storage import tombstones
from app.storage.database import Database
from app.storage.tombstones import Marks
from training.readers.table import in_batches

_AT_ONCE = 10_000
_LIKENESS = (
    "Each has the learner and question of an erased answer, and no event id or later time tells "
    "it from that answer."
)


class _Sifted(NamedTuple):
    new: list[Row]
    doubtful: list[Row]


def check_erased(database: Database, rows: FileRows) -> None:
    """Raise if only the operator can tell some rows from erased answers."""
    erased: dict[str, int] = {}
    for some in in_batches(rows.learner_ids(), _AT_ONCE):
        erased |= database.read(tombstones.erased_learners, some)
    doubtful = [
        row.line
        for chunk, _ in rows.chunks(_AT_ONCE, erased)
        for name, own in chunk.items()
        for row in database.read(_sift, own, erased[name], None).doubtful
    ]
    if doubtful:
        raise OverlapError(doubtful, _LIKENESS)


def without_erased(connection: Connection, chunk: Chunk, overlap: Overlap | None) -> Chunk:
    erased = tombstones.erased_learners(connection, chunk)
    return chunk | {
        name: _sift(connection, chunk[name], when, overlap).new for name, when in erased.items()
    }


def _sift(connection: Connection, rows: list[Row], when: int, overlap: Overlap | None) -> _Sifted:
    keys = tombstones.erased_answers(connection, (row.answer for row in rows))
    gone = {event_id for _, event_id in keys}
    if overlap == Overlap.NEW:
        return _Sifted([row for row in rows if row.answer.event_id not in gone], [])

    # A longer export starts with the very questions that were erased.
    marks = Marks(connection)
    bare = [row.answer for row in rows if not row.named and row.answer.answered_at is None]
    openings = list(marks.openings(bare))
    found = tombstones.find(connection, openings)
    length = max((n for n, mark in enumerate(openings, 1) if mark in found), default=0)
    gone.update(answer.event_id for answer in bare[:length])

    rest = [
        (row, marks.pool(row.answer, named=row.named))
        for row in rows
        if row.answer.event_id not in gone
    ]
    left = tombstones.find(connection, (pool for _, pool in rest))
    left.subtract(m for row in rows if row.answer.event_id in gone for m in marks.pools(row.answer))
    sifted = _Sifted([], [])
    for row, pool in rest:
        time = row.answer.answered_at
        doubtful = left[pool] > 0 and (time or 0) <= when + row.local * CLOCK_ERROR
        # Untimed rows come in order. Of timed ones, any may be the erased one on another clock.
        left[pool] -= doubtful and time is None
        (sifted.doubtful if doubtful else sifted.new).append(row)
    return sifted
