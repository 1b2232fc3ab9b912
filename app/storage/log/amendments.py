"""Regrading and withdrawing. The row stays, with its digests, so that a repeat undoes nothing."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Executable, Row, case, func, select, update

from app.answers.randomness import random_bits
from app.errors import ConflictError, NotFoundError
from app.storage import schema
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.control import estimates
from app.storage.log import learners
from app.storage.log.histories import answers_of
from app.storage.schema import COUNTS, in_course, interactions

_i, _l = interactions.c, schema.learners.c

# What an answer said before it was first amended. Every amendment sets these.
FIRST = {
    "first_correct": func.coalesce(_i.first_correct, _i.correct),
    "first_score": case((_i.first_correct.is_(None), _i.score), else_=_i.first_score),
}


def amend(
    connection: CourseConnection,
    learner_id: str,
    event_id: str,
    correct: bool | None,
    score: float | None = None,
) -> int:
    """Set an answer's result, or withdraw it with None. Gives the learner's count.

    An error leaves it to the caller's transaction to roll back.
    """
    learner = learners.lock(connection, [learner_id])[learner_id]
    answer = answers_of(learner.surrogate) & (_i.event_id == event_id)
    stored = connection.execute(select(_i.correct, _i.score).where(answer)).one_or_none()
    if stored is None:
        detail = "This learner has no answer under that event id."
        raise NotFoundError("unknown_answer", detail, "event_id")
    if not would_change(stored, correct, score):
        return learner.interactions

    change = update(interactions).where(answer).values(correct=correct, score=score, **FIRST)
    if correct is None:
        change = change.values(first_score=None, metadata=None, duration_seconds=None, hints=None)
    connection.execute(change)
    counts = recount(connection, [learner.surrogate])
    estimates.outdate(connection)
    return counts[learner.surrogate]


def would_change(
    stored: Row[*tuple[Any, ...]],
    correct: bool | None,
    score: float | None,
    field: str = "event_id",
) -> bool:
    """Whether this result differs from a stored answer's. A withdrawn one cannot be changed."""
    if stored.correct == correct and score in (None, stored.score):
        return False
    if stored.correct is None:
        detail = "This answer was withdrawn. Send it under a new event id to have it count."
        raise ConflictError("answer_withdrawn", detail, field)
    return True


@BulkStatement
def _select_totals(bulk: Bulk) -> Executable:
    counting = case((COUNTS, _i.order_key))
    ahead = func.count(case((_i.order_key > _i.received_at, 1)))
    return (
        select(_i.learner, func.count(counting), func.coalesce(func.max(counting), 0), ahead)
        .where(in_course(interactions), _i.learner.in_(bulk.rows(_i.learner)))
        .group_by(_i.learner)
    )


@BulkStatement
def _set_totals(bulk: Bulk) -> Executable:
    given = bulk.rows(_l.surrogate, _l.interactions, _l.last_order_key, _l.token).subquery()
    return (
        update(schema.learners)
        .where(in_course(schema.learners), _l.surrogate == given.c.surrogate)
        .values(interactions=given.c.interactions, last_order_key=given.c.last_order_key)
        .values(token=given.c.token, lineage=given.c.token)
    )


def recount(connection: CourseConnection, surrogates: Collection[int]) -> dict[int, int]:
    """After a change to locked learners' stored answers: bring their rows in line with the log.

    Their cached states and checkpoints then no longer count. Gives the count of each.
    """
    totals = dict.fromkeys(surrogates, (0, 0))
    for surrogate, count, last, ahead in _select_totals(connection, zip(surrogates)).all():
        totals[surrogate] = count, _reorder(connection, surrogate) if ahead else last
    _set_totals(connection, ((each, *own, random_bits(63)) for each, own in totals.items()))
    return {surrogate: count for surrogate, (count, _) in totals.items()}


@BulkStatement
def _move(bulk: Bulk) -> Executable:
    given = bulk.rows(_i.learner, _i.event_id, _i.order_key).subquery()
    return (
        update(interactions)
        .where(
            in_course(interactions), _i.learner == given.c.learner, _i.event_id == given.c.event_id
        )
        .values(order_key=given.c.order_key)
    )


def _reorder(connection: CourseConnection, surrogate: int) -> int:
    """Recompute order keys after a withdrawal or a corrected time, and give the last.

    An untimed answer was placed after all earlier ones, so an answer dated in the future may have
    raised its key too. An imported row that took its key from its neighbours keeps it.
    """
    came_live = _i.extras_digest.is_not(None)
    follows = _i.answered_at.is_(None) & (came_live | (_i.order_key > _i.received_at))
    query = select(_i.event_id, _i.order_key, _i.received_at, follows)
    rows = connection.execute(query.where(answers_of(surrogate), COUNTS).order_by(_i.arrival))
    last, moved = 0, []
    for event_id, stored_key, received_at, follows_the_rest in rows.all():
        order_key = max(received_at, last) if follows_the_rest else stored_key
        if order_key != stored_key:
            moved.append((surrogate, event_id, order_key))
        last = max(last, order_key)
    if moved:
        _move(connection, moved)
    return last
