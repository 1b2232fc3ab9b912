"""Regrading many answers to one question at once. As in `amendments`, a repeat undoes nothing."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Executable, Numeric, cast, func, select, true, update

from app.errors import InvalidError, NotFoundError
from app.storage.catalogue import questions
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.control import audit, estimates
from app.storage.log import amendments, learner_merge, learners
from app.storage.log.amendments import FIRST
from app.storage.schema import STANDS, in_course, interactions

_i = interactions.c

Target = Literal["right", "wrong", "inverted", "original"]

# Rounding makes a second inversion give the first score back.
_INVERSE = {"correct": ~_i.correct, "score": func.round(cast(1 - _i.score, Numeric), 12)}
_ORIGINAL = {"correct": _i.first_correct, "score": _i.first_score}
# The answers that change, and their new values.
_TARGETS: dict[Target, tuple[ColumnElement[bool], Mapping[str, Any]]] = {
    "right": (~_i.correct, {"correct": True, "score": None, **FIRST}),
    "wrong": (_i.correct, {"correct": False, "score": None, **FIRST}),
    "inverted": (true(), _INVERSE | FIRST),
    "original": (_i.first_correct.is_not(None), _ORIGINAL | dict.fromkeys(FIRST)),
}


class NewResult(NamedTuple):
    learner_id: str
    event_id: str
    correct: bool
    score: float | None


class Regraded(NamedTuple):
    answers: int  # that changed
    learners: int


def regrade_all(connection: CourseConnection, question_id: str, to: Target, by: str) -> Regraded:
    """In `write_alone`, which stands in for the learners' locks."""
    questions.get(connection, question_id)
    changing, values = _TARGETS[to]
    changed = connection.scalars(
        update(interactions)
        .where(in_course(interactions), _i.question_id == question_id, STANDS, changing)
        .values(**values)
        .returning(_i.learner)
    )
    return _finish(connection, changed.all(), by, question_id=question_id, to=to)


@BulkStatement
def _select(bulk: Bulk) -> Executable:
    given = bulk.rows(_i.learner, _i.event_id).subquery()
    same = (_i.learner == given.c.learner) & (_i.event_id == given.c.event_id)
    return (
        select(_i.learner, _i.event_id, _i.question_id, _i.correct, _i.score)
        .join_from(given, interactions, same)
        .where(in_course(interactions))
    )


@BulkStatement
def _set_results(bulk: Bulk) -> Executable:
    given = bulk.rows(_i.learner, _i.event_id, _i.correct, _i.score).subquery()
    return (
        update(interactions)
        .where(in_course(interactions))
        .where(_i.learner == given.c.learner, _i.event_id == given.c.event_id)
        .values(correct=given.c.correct, score=given.c.score, **FIRST)
    )


def regrade_each(
    connection: CourseConnection, question_id: str, results: Sequence[NewResult], by: str
) -> Regraded:
    """In a transaction, which an error leaves to the caller to roll back."""
    questions.get(connection, question_id)
    locked = learners.lock(connection, (each.learner_id for each in results))
    event_ids = learner_merge.event_ids_now(connection, locked, (each[:2] for each in results))
    keys = [(locked[each.learner_id].surrogate, next(event_ids)) for each in results]
    stored = {
        (row.learner, row.event_id): row
        for row in _select(connection, keys)
        if row.question_id == question_id
    }
    sent: dict[tuple[int, str], tuple[bool, float | None]] = {}
    changed = set()
    for place, (key, (_, _, correct, score)) in enumerate(zip(keys, results, strict=True)):
        field = f"[{place}].event_id"
        if sent.setdefault(key, (correct, score)) != (correct, score):
            detail = f"{field}: This answer is listed before with another result."
            raise InvalidError("invalid_field", detail, field)
        if key not in stored:
            detail = f"{field}: This learner has no answer to this question under that event id."
            raise NotFoundError("unknown_answer", detail, field)
        if amendments.would_change(stored[key], correct, score, field):
            changed.add(key)
    _set_results(connection, ((*key, *sent[key]) for key in changed))
    return _finish(
        connection, [key[0] for key in changed], by, question_id=question_id, to="listed"
    )


def _finish(
    connection: CourseConnection, changed: Sequence[int], by: str, **details: object
) -> Regraded:
    """`changed` has the learner of each answer that changed."""
    surrogates = set(changed)
    if changed:
        amendments.recount(connection, surrogates)
        audit.note(connection, by, "question_regraded", answers=len(changed), **details)
        estimates.outdate(connection)
    return Regraded(len(changed), len(surrogates))
