"""Reading the log back, learner by learner."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Executable, Row, select

from app.clock import to_seconds
from app.storage import tags
from app.storage.bulk import Bulk, BulkStatement
from app.storage.learners import Head
from app.storage.schema import COUNTS, interactions
from models.interface import Interaction

_i = interactions.c

# About as many answers as are held in memory at once, unless one learner has more.
CHUNK_ANSWERS = 50_000


def in_order(bulk: Bulk, *columns: ColumnElement[Any]) -> Executable:
    """Select from the answers of the learners that the statement is run with."""
    return (
        select(*columns)
        .where(_i.learner.in_(bulk.rows(_i.learner)), COUNTS)
        .order_by(_i.learner, _i.order_key, _i.arrival)
    )


@BulkStatement
def _select(bulk: Bulk) -> Executable:
    times = (_i.answered_at, _i.received_at)
    return in_order(bulk, _i.learner, _i.question_id, _i.skills, _i.correct, *times)


def rows_of(connection: Connection, heads: Iterable[Head]) -> Sequence[Row[*tuple[Any, ...]]]:
    """The learners' answers, each learner's together and in order."""
    return _select(connection, ((head.surrogate,) for head in heads)).all()


def histories(connection: Connection, heads: Sequence[Head]) -> list[list[Interaction]]:
    found: dict[int, list[Interaction]] = {head.surrogate: [] for head in heads}
    for learner, question_id, skills, correct, answered_at, _ in rows_of(connection, heads):
        found[learner].append(
            Interaction(question_id, tags.decode(skills), correct, to_seconds(answered_at))
        )
    return [found[head.surrogate] for head in heads]


def latest(connection: Connection, head: Head, count: int) -> list[Interaction]:
    """The learner's last answers, in order."""
    query = (
        select(_i.question_id, _i.skills, _i.correct, _i.answered_at)
        .where(_i.learner == head.surrogate, COUNTS)
        .order_by(_i.order_key.desc(), _i.arrival.desc())
        .limit(min(count, head.interactions))
    )
    return [
        Interaction(question_id, tags.decode(skills), correct, to_seconds(answered_at))
        for question_id, skills, correct, answered_at in reversed(connection.execute(query).all())
    ]


def chunks(heads: Iterable[Head]) -> Iterator[list[Head]]:
    chunk: list[Head] = []
    answers = 0
    for head in heads:
        if chunk and answers + head.interactions > CHUNK_ANSWERS:
            yield chunk
            chunk, answers = [], 0
        chunk.append(head)
        answers += head.interactions
    if chunk:
        yield chunk
