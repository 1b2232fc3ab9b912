"""A file's rows that are, or may be, answers that were erased."""

from collections import Counter
from typing import NamedTuple

from app.answers.answer import Answer
from app.storage.connection.course import CourseConnection, CourseDatabase
from app.storage.log.former_spellings import WAYS, variants
from app.storage.privacy import tombstones
from app.storage.privacy.tombstones import Erasure, Marks
from app.transfer.importing.matching import CLOCK_ERROR
from app.transfer.importing.options import Overlap, OverlapError
from app.transfer.importing.plan import ImportPlan
from app.transfer.importing.rows import Chunk, FileRows, Row
from ingest.containers.table import in_batches

_BATCH_SIZE = 10_000
_LIKENESS = (
    "Each has the learner and question of an erased answer, and no event id or later time tells "
    "it from that answer. If the learner was erased by mistake, give --restore-erased."
)


class _Classified(NamedTuple):
    new: list[Row]
    ambiguous: list[Row]


def count_erased(database: CourseDatabase, rows: FileRows, overlap: Overlap | None) -> int:
    """How many rows are left out. Raises if some may be, which only `--overlap` can settle."""
    erased: dict[str, Erasure] = {}
    for some in in_batches(rows.learner_spellings(), _BATCH_SIZE):
        erased |= database.read(tombstones.erased_learners, some)
    left_out, ambiguous = 0, []
    for chunk, _ in rows.chunks(_BATCH_SIZE, erased):
        for name, own in chunk.items():
            classified = database.read(_classify, own, erased[name], overlap)
            left_out += len(own) - len(classified.new)
            ambiguous += [row.line for row in classified.ambiguous]
    if ambiguous and overlap is None:
        raise OverlapError(ambiguous, _LIKENESS)
    return left_out


def without_erased(connection: CourseConnection, chunk: Chunk, plan: ImportPlan) -> Chunk:
    spellings = (
        r.answer.as_sent.learner_id for own in chunk.values() for r in own if r.answer.as_sent
    )
    erased = (
        {} if plan.restore_erased else tombstones.erased_learners(connection, [*chunk, *spellings])
    )
    return chunk | {
        name: _classify(connection, chunk[name], erasure, plan.overlap).new
        for name, erasure in erased.items()
        if name in chunk
    }


def _classify(
    connection: CourseConnection, rows: list[Row], erasure: Erasure, overlap: Overlap | None
) -> _Classified:
    clock_error = rows[0].local * CLOCK_ERROR
    known = tombstones.erased_answers(connection, [row.answer for row in rows], clock_error)
    gone = {answer.event_id for answer in known}
    if overlap == Overlap.NEW:
        return _Classified([row for row in rows if row.answer.event_id not in gone], [])

    # A later, longer export begins with the erased answers' questions, in the same order.
    marks = Marks(connection.course)
    bare = [row.answer for row in rows if not row.named and row.answer.answered_at is None]
    length = _erased_prefix_length(connection, bare, erasure)
    gone.update(answer.event_id for answer in bare[:length])

    rest = [
        (row, marks.pool(row.answer, named=row.named))
        for row in rows
        if row.answer.event_id not in gone
    ]
    pools = {
        marks.pool(variant, named=row.named): pool
        for row, pool in rest
        for variant in variants(row.answer, erasure.names)
    }
    left: Counter[int] = Counter()
    for mark, answers in tombstones.find(connection, pools).items():
        left[pools[mark]] += answers
    left.subtract(m for row in rows if row.answer.event_id in gone for m in marks.pools(row.answer))
    classified = _Classified([], [])
    for row, pool in rest:
        time = row.answer.answered_at
        ambiguous = left[pool] > 0 and (time or 0) <= erasure.when + clock_error
        # An untimed row uses up one erased answer. A timed one does not, since in another zone
        # any of the timed rows could be that answer.
        left[pool] -= ambiguous and time is None
        (classified.ambiguous if ambiguous else classified.new).append(row)
    return classified


def _erased_prefix_length(
    connection: CourseConnection, answers: list[Answer], erasure: Erasure
) -> int:
    """How many of the first answers have the erased questions, in their order."""
    marks = Marks(connection.course)
    lengths: dict[int, int] = {}
    for questions in {tuple(way(answer).question_id for answer in answers) for way in WAYS}:
        for name in erasure.names:
            openings = marks.openings(
                Answer(name, event_id="", question_id=question, correct=False)
                for question in questions
            )
            lengths.update((mark, length) for length, mark in enumerate(openings, 1))
    return max((lengths[mark] for mark in tombstones.find(connection, lengths)), default=0)
