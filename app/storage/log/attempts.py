"""The log as mastery reads it."""

from collections.abc import Iterable, Mapping

from sqlalchemy import Executable, select

from app.answers.head import Head, Position
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.log.histories import Tail, select_tails
from app.storage.schema import COUNTS, in_course, interactions
from models.mastery.attempt import Attempt

_i = interactions.c


@BulkStatement
def _select(bulk: Bulk) -> Executable:
    return select_tails(bulk, _i.question_id, _i.correct, _i.answered_at, _i.score, _i.hints)


@BulkStatement
def _select_asked(bulk: Bulk) -> Executable:
    theirs = _i.learner.in_(bulk.rows(_i.learner))
    return select(_i.question_id).where(in_course(interactions), theirs, COUNTS).distinct()


def tails(connection: CourseConnection, starts: Mapping[int, Position]) -> dict[int, Tail[Attempt]]:
    """By surrogate, the answers from a position on, in order."""
    found: dict[int, Tail[Attempt]] = {surrogate: [] for surrogate in starts}
    given = ((surrogate, at.order_key, at.arrival) for surrogate, at in starts.items())
    for learner, key, arrival, received, name, correct, answered, score, hints in _select(
        connection, given
    ).all():
        time = (received if answered is None else answered) / 1e6
        attempt = Attempt(name, correct, time, score, hints, answered is not None)
        found[learner].append((Position(key, arrival, received), attempt))
    return {surrogate: sorted(tail) for surrogate, tail in found.items()}


def asked(connection: CourseConnection, heads: Iterable[Head]) -> set[str]:
    """The questions that these learners have answered."""
    return set(_select_asked(connection, ((head.surrogate,) for head in heads)).scalars().all())
