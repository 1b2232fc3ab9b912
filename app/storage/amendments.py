"""Regrading and withdrawing. The row stays, with its digests, so that a repeat undoes nothing."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, Executable, case, func, select, update

from app.errors import ConflictError, NotFoundError
from app.storage import learners
from app.storage.bulk import Bulk, BulkStatement
from app.storage.learners import Learner
from app.storage.schema import interactions

_i = interactions.c


class Correction(NamedTuple):
    """A stored answer as a later file has it."""

    event_id: str
    correct: bool | None
    answered_at: int | None
    order_key: int


@BulkStatement
def _correct(bulk: Bulk) -> Executable:
    given = bulk.rows(_i.learner, *(_i[name] for name in Correction._fields)).subquery()
    before = case((given.c.correct != _i.correct, _i.correct))
    return (
        update(interactions)
        .where(_i.learner == given.c.learner, _i.event_id == given.c.event_id)
        .values({name: given.c[name] for name in Correction._fields[1:]})
        .values(first_correct=func.coalesce(_i.first_correct, before))
    )


def apply_corrections(
    connection: Connection,
    locked: Mapping[str, Learner],
    corrections: Mapping[str, Sequence[Correction]],
) -> None:
    rows = ((locked[name].surrogate, *each) for name, own in corrections.items() for each in own)
    _correct(connection, rows)
    for name, own in corrections.items():
        learner = locked[name]
        learner.last_order_key = max(learner.last_order_key, *(each.order_key for each in own))
        learner.renew_token()
    learners.save(connection, (locked[name] for name in corrections))


def amend(connection: Connection, learner_id: str, event_id: str, correct: bool | None) -> int:
    """Set an answer's result, or withdraw it with None. Gives the learner's count.

    An error leaves it to the caller's transaction to roll back.
    """
    learner = learners.lock(connection, [learner_id])[learner_id]
    answer = (_i.learner == learner.surrogate) & (_i.event_id == event_id)
    stored = connection.execute(select(_i.correct).where(answer)).one_or_none()
    if stored is None:
        detail = "This learner has no answer under that event id."
        raise NotFoundError("unknown_answer", detail, "event_id")
    if stored.correct == correct:
        return learner.interactions
    if stored.correct is None:
        detail = "This answer was withdrawn. Send it under a new event id to have it count."
        raise ConflictError("answer_withdrawn", detail, "event_id")

    change = update(interactions).where(answer)
    change = change.values(
        correct=correct, first_correct=func.coalesce(_i.first_correct, _i.correct)
    )
    if correct is None:
        change = change.values(metadata=None)
        learner.interactions -= 1
    connection.execute(change)
    learner.renew_token()
    learners.save(connection, [learner])
    return learner.interactions
