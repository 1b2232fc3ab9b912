"""Queries of the log for live learning."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import BigInteger, Executable, bindparam, select, tuple_

from app.answers.head import Head, Position
from app.answers.log_row import as_interaction
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.log import histories
from app.storage.schema import COUNTS, in_course, interactions
from models.interface import Interaction

_i = interactions.c


class Receipts(NamedTuple):
    """A learner's answers in order, under today's tags, and how each one came."""

    answers: list[Interaction]
    received_at: list[int]
    from_file: list[bool]


_LATEST_FIRST = (
    select(_i.arrival, *histories.MODEL_COLUMNS)
    .where(in_course(interactions), _i.learner == bindparam("surrogate"), COUNTS)
    .order_by(_i.order_key.desc(), _i.arrival.desc())
    .limit(bindparam("count"))
)
_END_ARRIVAL = bindparam("end_arrival", type_=BigInteger)
_LEADING_UP_TO = _LATEST_FIRST.where(
    tuple_(_i.order_key, _i.arrival) < tuple_(bindparam("end_key", type_=BigInteger), _END_ARRIVAL)
)
# By arrival, so that a repeat that is dated before the first attempt cannot pass for another.
_ATTEMPTS = _LATEST_FIRST.where(
    _i.arrival < _END_ARRIVAL, _i.question_id.in_(bindparam("questions", expanding=True))
)


def leading_up_to(
    connection: CourseConnection, ends: Iterable[tuple[int, Position, Collection[str]]], count: int
) -> list[list[Interaction]]:
    """For each surrogate, the last answers before a position, in order and under today's tags.

    Before those come the learner's other answers to the questions named, about `count` of each.
    """
    found = []
    for surrogate, end, asked in ends:
        given = {"surrogate": surrogate, "end_key": end.order_key, "end_arrival": end.arrival}
        last = connection.execute(_LEADING_UP_TO, given | {"count": count}).all()
        attempts = {"questions": list(asked), "count": count * len(asked)}
        rows = {
            row.arrival: row for row in (*last, *connection.execute(_ATTEMPTS, given | attempts))
        }
        found.append([as_interaction(*columns) for _, *columns in reversed(rows.values())])
    return histories.under_todays_tags(connection, found)


@BulkStatement
def _select_receipts(bulk: Bulk) -> Executable:
    from_file = _i.extras_digest.is_(None)
    return histories.in_order(bulk, _i.learner, _i.received_at, from_file, *histories.MODEL_COLUMNS)


def receipts(connection: CourseConnection, heads: Sequence[Head]) -> Iterator[Receipts]:
    """For each head in turn."""
    found = {head.surrogate: Receipts([], [], []) for head in heads}
    for learner, received_at, from_file, *columns in _select_receipts(connection, zip(found)):
        own = found[learner]
        own.answers.append(as_interaction(*columns))
        own.received_at.append(received_at)
        own.from_file.append(from_file)
    tagged = histories.under_todays_tags(connection, [own.answers for own in found.values()])
    return (own._replace(answers=new) for own, new in zip(found.values(), tagged, strict=True))
