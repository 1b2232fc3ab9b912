"""Erasing a learner from SQL."""

from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select

from app.answers.answer import Answer
from app.answers.clock import to_micros
from app.storage import schema
from app.storage.connection.course import CourseConnection
from app.storage.connection.database import shared_now
from app.storage.control import audit, estimates
from app.storage.imports import register
from app.storage.log import aliases, learners, names, roster_ids
from app.storage.log.histories import answers_of
from app.storage.privacy import tombstones
from app.storage.privacy.cached_states import forget_states
from app.storage.privacy.vacuum import request_wipe
from app.storage.schema import THIS_COURSE, in_course

_i, _s = schema.interactions.c, schema.erased_states.c


class Erased(NamedTuple):
    surrogate: int
    interactions: int


def erase(
    connection: CourseConnection, learner_id: str, state_lifetime: timedelta, by: str
) -> Erased:
    """In a transaction, by any of the learner's ids.

    It also runs for a learner without answers, whom other tables may name.
    """
    learner = learners.lock(connection, [learner_id])[learner_id]
    learner_id = learner.learner_id
    ids = aliases.all_names(connection, learner_id)
    answers = _answers(connection, learner_id, learner.surrogate)
    # Without answers too, so that a roster does not bring the learner back.
    tombstones.leave(connection, ids, answers, to_micros(shared_now(connection.shared)))
    if learner.arrivals:
        estimates.outdate(connection)
        forget_states(connection.shared, [learner.surrogate], state_lifetime)
    standing = select(func.count()).where(answers_of(learner.surrogate), schema.STANDS)
    erased: int = connection.scalar(standing)  # Void answers too.
    _delete_rows(connection, learner_id, learner.surrogate)
    roster_ids.forget(connection, ids)
    register.forget_fingerprints(connection)
    request_wipe(connection.shared)
    audit.note(connection, by, "learner_erased", answers=erased)
    return Erased(learner.surrogate, erased)


def is_known(connection: CourseConnection, learner_id: str) -> bool:
    """Whether this id has answers, a name, a group or another id, or was erased."""
    member = (
        select(schema.group_members).filter_by(course=THIS_COURSE, learner_id=learner_id).limit(1)
    )
    return bool(
        learners.heads(connection, [learner_id])
        or len(aliases.all_names(connection, learner_id)) > 1
        or names.of(connection, [learner_id])
        or connection.execute(member).first()
        or tombstones.erased_learners(connection, [learner_id])
    )


def _delete_rows(connection: CourseConnection, learner_id: str, surrogate: int) -> None:
    """Every table that holds anything of a learner has a line here, or cascades."""
    events = select(_i.event_id).where(answers_of(surrogate))
    indexed = schema.statements.c
    for statement in (
        delete(schema.statements).where(
            indexed.statement_id.in_(events), indexed.learner == surrogate
        ),
        delete(schema.group_members).where(schema.group_members.c.learner_id == learner_id),
        delete(schema.learner_names).where(schema.learner_names.c.learner_id == learner_id),
        delete(schema.aliases).where(schema.aliases.c.learner_id == learner_id),
        delete(schema.renamed_learners).where(schema.renamed_learners.c.surrogate == surrogate),
        delete(schema.interactions).where(_i.learner == surrogate),
        delete(schema.learners).where(schema.learners.c.learner_id == learner_id),
    ):
        connection.execute(statement.where(in_course(statement.table)))


def _answers(connection: CourseConnection, learner_id: str, surrogate: int) -> list[Answer]:
    """All the learner's answers, withdrawn ones included, without their results."""
    query = (
        select(_i.event_id, _i.question_id, _i.answered_at, _i.extras_digest.is_(None))
        .where(answers_of(surrogate))
        .order_by(_i.order_key, _i.arrival)
    )
    return [
        Answer(
            learner_id,
            event_id,
            question_id,
            correct=False,
            answered_at=answered_at,
            from_file=from_file,
        )
        for event_id, question_id, answered_at, from_file in connection.execute(query)
    ]


def erased_states(connection: Connection, within: timedelta) -> list[int]:
    """The surrogates of the learners who were erased lately."""
    since = shared_now(connection) - within
    return list(connection.scalars(select(_s.surrogate).where(_s.erased_at >= since)))
