"""Reading the log back, learner by learner."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from inspect import signature
from operator import attrgetter
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Executable, Row, select, tuple_

from app.answers.head import Head, Position
from app.answers.log_row import as_interaction
from app.interruption import stop_if_client_left
from app.storage.catalogue import questions
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.schema import COUNTS, in_course, interactions
from models.interface import Interaction

_i = interactions.c

# About as many answers as are held in memory at once, unless one learner has more.
CHUNK_ANSWERS = 50_000


Item = TypeVar("Item")
Tail = list[tuple[Position, Item]]

# The columns that a model needs, in the order of `as_interaction`'s parameters.
MODEL_COLUMNS = [_i[name] for name in signature(as_interaction).parameters]


def answers_of(surrogate: int) -> ColumnElement[bool]:
    """The condition on the log for one learner's rows, withdrawn or not."""
    return in_course(interactions) & (_i.learner == surrogate)


def in_order(bulk: Bulk, *columns: ColumnElement[Any]) -> Executable:
    """Select from the answers of the learners that the statement is run with."""
    return (
        select(*columns)
        .where(in_course(interactions), _i.learner.in_(bulk.rows(_i.learner)), COUNTS)
        .order_by(_i.learner, _i.order_key, _i.arrival)
    )


@BulkStatement
def _select(bulk: Bulk) -> Executable:
    return in_order(bulk, _i.learner, *MODEL_COLUMNS)


def rows_of(connection: CourseConnection, heads: Iterable[Head]) -> Sequence[Row[*tuple[Any, ...]]]:
    """The learners' answers, each learner's together and in order."""
    return _select(connection, ((head.surrogate,) for head in heads)).all()


def histories(connection: CourseConnection, heads: Sequence[Head]) -> list[list[Interaction]]:
    found: dict[int, list[Interaction]] = {head.surrogate: [] for head in heads}
    for learner, *told in rows_of(connection, heads):
        found[learner].append(as_interaction(*told))
    return [found[head.surrogate] for head in heads]


def select_tails(bulk: Bulk, *columns: ColumnElement[Any]) -> Executable:
    """Each row begins with the learner and the answer's `Position`."""
    given = bulk.rows(_i.learner, _i.order_key, _i.arrival).subquery()
    place = tuple_(_i.order_key, _i.arrival)
    later = (_i.learner == given.c.learner) & (place >= tuple_(given.c.order_key, given.c.arrival))
    return (
        select(_i.learner, _i.order_key, _i.arrival, _i.received_at, *columns)
        .join_from(given, interactions, later)
        .where(in_course(interactions), COUNTS)
    )


@BulkStatement
def _select_tails(bulk: Bulk) -> Executable:
    return select_tails(bulk, *MODEL_COLUMNS)


def tails(
    connection: CourseConnection, starts: Mapping[int, Position]
) -> dict[int, Tail[Interaction]]:
    """By surrogate, the answers from a position on, in order."""
    found: dict[int, Tail[Interaction]] = {surrogate: [] for surrogate in starts}
    given = ((surrogate, at.order_key, at.arrival) for surrogate, at in starts.items())
    for learner, order_key, arrival, received_at, *told in _select_tails(connection, given):
        found[learner].append((Position(order_key, arrival, received_at), as_interaction(*told)))
    return {surrogate: sorted(tail) for surrogate, tail in found.items()}


def latest_questions(connection: CourseConnection, head: Head, count: int) -> list[str]:
    """Those of the learner's last answers, in order."""
    query = (
        select(_i.question_id)
        .where(answers_of(head.surrogate), COUNTS)
        .order_by(_i.order_key.desc(), _i.arrival.desc())
        .limit(min(count, head.interactions))
    )
    return list(reversed(connection.scalars(query).all()))


def under_todays_tags(
    connection: CourseConnection, logs: Sequence[Sequence[Interaction]]
) -> list[list[Interaction]]:
    asked = {answer.question_id for log in logs for answer in log}
    today = questions.skills_of(connection, asked) if asked else {}
    return [
        [
            a if a.skills == (new := today.get(a.question_id, a.skills)) else a._replace(skills=new)
            for a in log
        ]
        for log in logs
    ]


def chunks(
    heads: Iterable[Head], size: Callable[[Head], int] = attrgetter("interactions")
) -> Iterator[list[Head]]:
    chunk: list[Head] = []
    answers = 0
    for head in heads:
        if chunk and answers + size(head) > CHUNK_ANSWERS:
            yield chunk
            stop_if_client_left()
            chunk, answers = [], 0
        chunk.append(head)
        answers += size(head)
    if chunk:
        yield chunk
