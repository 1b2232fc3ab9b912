"""Deleting a course from SQL: closed in one transaction, and emptied in many short ones."""

from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Delete, LargeBinary, Table, delete, select, tuple_, update

from app.errors import ConflictError, unknown_course
from app.storage.connection.course import CourseConnection, CourseRef
from app.storage.control import audit, jobs, keys, lti, sessions
from app.storage.control.courses import REFS
from app.storage.default_course import DEFAULT_COURSE
from app.storage.privacy.cached_states import forget_states
from app.storage.privacy.vacuum import request_wipe
from app.storage.schema import (
    COURSE_TABLES,
    THIS_COURSE,
    audit_trail,
    courses,
    in_course,
    job_uploads,
    learners,
    models,
)

ROWS_PER_STEP = 5000
# How many ordinary rows these count for.
_LEARNER_WEIGHT, _FILE_PART_WEIGHT = 10, 500

_c = courses.c
# These say where the course's files are, so they stay until the files have gone.
_LOCATING = (job_uploads, models)
# Learners come first: the quickest write of an answer checks only that its learner is unchanged.
_TABLES = [
    learners,
    *(table for table in reversed(COURSE_TABLES) if table not in (learners, *_LOCATING)),
    audit_trail,
]


class Step(NamedTuple):
    surrogates: list[int]  # of the learners that it removed
    more: bool


def close(connection: Connection, course_id: str, by: str) -> CourseRef:
    """From its commit on, nothing writes to the course, and its id is free."""
    if course_id == DEFAULT_COURSE:
        detail = "The course `default` cannot be deleted: requests that name no course mean it."
        raise ConflictError("default_course", detail, "course_id")
    row = connection.execute(REFS.where(_c.course_id == course_id).with_for_update()).first()
    if row is None:
        raise unknown_course()
    own = CourseConnection(connection, CourseRef(*row))
    own.execute(update(courses).where(_c.course == THIS_COURSE).values(course_id=None, name=None))
    jobs.cancel_all(own)
    lti.remove_all(own)
    sessions.end_of_course(own)
    keys.lose_course(connection, course_id, by)
    audit.note(connection, by, "course_deleted", course_id=course_id)
    return own.course


def closed(connection: Connection) -> list[CourseRef]:
    """The courses that are still to be emptied. They have no id."""
    rows = connection.execute(select(_c.course, _c.salt).where(_c.course_id.is_(None)))
    return [CourseRef(number, "", salt, old_marks=False) for number, salt in rows]


def remove_some(shared: Connection, course: CourseRef, state_lifetime: timedelta) -> Step:
    """In a transaction. What is left in the end is for `stored_files` and `finish`."""
    connection, room = _locked(shared, course), ROWS_PER_STEP
    surrogates: list[int] = []
    for table in _TABLES:
        statement, more = _first_rows(connection, table, max(room // _weight(table), 1))
        if table is learners:
            surrogates += connection.scalars(statement.returning(learners.c.surrogate))
            room -= len(surrogates) * _weight(table)
        else:
            room -= connection.execute(statement).rowcount * _weight(table)
        if more:
            break
    if surrogates:
        forget_states(shared, surrogates, state_lifetime)
    if not more and room < ROWS_PER_STEP:
        request_wipe(shared)  # Here too, as `finish` may wait long for the object store.
    return Step(surrogates, more)


def stored_files(connection: CourseConnection) -> dict[str, dict[str, Any] | None]:
    """The course's folders in the object store, with the manifests of those that are versions."""
    begun = connection.scalars(select(job_uploads.c.location).where(in_course(job_uploads)))
    versions = select(models.c.location, models.c.manifest).where(
        in_course(models), models.c.location.is_not(None)
    )
    return dict.fromkeys(begun) | {row[0]: row[1] for row in connection.execute(versions)}


def finish(shared: Connection, course: CourseRef) -> None:
    connection = _locked(shared, course)
    for table in (*_LOCATING, courses):
        connection.execute(delete(table).where(in_course(table)))
    request_wipe(shared)


def _locked(shared: Connection, course: CourseRef) -> CourseConnection:
    """Processes take turns, so that none moves on from a table that another is still emptying."""
    connection = CourseConnection(shared, course)
    connection.execute(select(_c.course).where(in_course(courses)).with_for_update())
    return connection


def _weight(table: Table) -> int:
    if any(isinstance(column.type, LargeBinary) for column in table.c):
        return _FILE_PART_WEIGHT
    return _LEARNER_WEIGHT if table is learners else 1


def _first_rows(connection: CourseConnection, table: Table, count: int) -> tuple[Delete, bool]:
    """A statement that deletes so many, as a range of the table's key, and whether any follow."""
    everything = delete(table).where(in_course(table))
    if key := [column for column in table.primary_key if column.name != "course"]:
        following = select(*key).where(in_course(table)).order_by(*key).offset(count).limit(1)
        if row := connection.execute(following).first():
            return everything.where(tuple_(*key) < tuple(row)), True
    return everything, False
