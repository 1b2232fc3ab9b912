"""Which courses there are."""

import secrets
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple, TypedDict

from sqlalchemy import Connection, bindparam, exists, false, func, select, update

from app.errors import ConflictError, unknown_course
from app.storage import schema
from app.storage.catalogue import catalogue_changes, skills
from app.storage.connection.bulk import Bulk
from app.storage.connection.course import CourseConnection, CourseDatabase, CourseRef
from app.storage.connection.database import Database, shared_now
from app.storage.control import audit, calibrations, estimates, registry
from app.storage.default_course import DEFAULT_COURSE
from app.storage.schema import courses, learners, learning, models

MAX_COURSES = 10_000

_c = courses.c
# In the order of `CourseRef`.
REFS = select(_c.course, _c.course_id, _c.salt, _c.old_marks).where(_c.course_id.is_not(None))
_FIND = REFS.where(_c.course_id == bindparam("sought"))


class CourseChange(TypedDict, total=False):
    """What is left out stays as it is."""

    name: str | None
    learn: bool
    retention: float
    flashcards: bool | None


class StoredCourse(NamedTuple):
    course_id: str
    name: str | None
    learn: bool
    retention: float
    flashcards: bool | None
    created_at: datetime


_STORED = select(*(_c[name] for name in StoredCourse._fields)).where(_c.course_id.is_not(None))


def find(connection: Connection, course_id: str) -> CourseRef | None:
    row = connection.execute(_FIND, {"sought": course_id}).first()
    return row and CourseRef(*row)


def named(connection: Connection, course_id: str) -> CourseRef:
    if course := find(connection, course_id):
        return course
    raise unknown_course()


def open_course(database: Database, course_id: str) -> CourseDatabase:
    return CourseDatabase(database, database.read(named, course_id))


def get(connection: Connection, course_id: str) -> StoredCourse:
    if row := connection.execute(_STORED.where(_c.course_id == course_id)).first():
        return StoredCourse(*row)
    raise unknown_course()


def listing(connection: Connection, only: Collection[str] | None = None) -> list[StoredCourse]:
    query = _STORED if only is None else _STORED.where(_c.course_id.in_(only))
    return [StoredCourse(*row) for row in connection.execute(query.order_by(_c.course_id))]


def count(connection: Connection) -> int:
    found: int = connection.execute(select(func.count(_c.course_id))).scalar_one()
    return found


def put(
    connection: Connection, course_id: str, change: CourseChange, by: str = audit.COMMAND_LINE
) -> bool:
    """Make the course or change it. Says whether it is new."""
    # One at a time, so that the count holds. This lock keeps no other writer waiting.
    connection.execute(REFS.where(_c.course_id == DEFAULT_COURSE).with_for_update(key_share=True))
    course = CourseRef(secrets.randbits(63), course_id, secrets.token_bytes(32), old_marks=False)
    now = shared_now(connection)
    new = (
        Bulk(connection.dialect.name)
        .insert(courses)
        .values(course=course.number, course_id=course_id, salt=course.salt, created_at=now)
        .on_conflict_do_nothing(index_elements=[_c.course_id])
    )
    created = connection.scalar(new.returning(_c.course)) is not None
    if created:
        if count(connection) > MAX_COURSES:
            detail = f"A service holds at most {MAX_COURSES:,} courses. Delete one first."
            raise ConflictError("too_many_courses", detail, "course_id")
        own = CourseConnection(connection, course)
        registry.set_up(own, now)
        catalogue_changes.set_up(own)
        estimates.set_up(own)
        calibrations.set_up(own)
        audit.note(connection, by, "course_created", course_id=course_id)
    amend(connection, course_id, change)
    return created


def amend(connection: Connection, course_id: str, change: CourseChange) -> None:
    course = find(connection, course_id)
    if course:
        skills.set_reviewing(CourseConnection(connection, course), change)
    if course and change.get("learn") and not get(connection, course_id).learn:
        # The answers that came meanwhile were not learned from.
        estimates.outdate(CourseConnection(connection, course))
    if change:
        connection.execute(update(courses).where(_c.course_id == course_id).values(**change))


def with_answers_since(connection: Connection, since: int) -> dict[CourseRef, int]:
    """When each course that has had an answer since then had its last. Reads every learner."""
    latest = (
        select(learners.c.course, func.max(learners.c.last_received_at).label("at"))
        .where(learners.c.last_received_at > since)
        .group_by(learners.c.course)
        .subquery()
    )
    rows = connection.execute(REFS.add_columns(latest.c.at).where(_c.course == latest.c.course))
    return {CourseRef(*row[:-1]): row.at for row in rows}


def due_for_calibration(connection: Connection) -> list[CourseRef]:
    """Those that learn, and have had answers since their last check. The most overdue is first."""
    own = schema.calibrations.c
    answered = exists().where(
        learners.c.course == own.course, learners.c.last_received_at > own.checked_at
    )
    due = own.next_check_at <= shared_now(connection)
    query = REFS.where(_c.learn, _c.course == own.course, due, answered)
    return [CourseRef(*row) for row in connection.execute(query.order_by(own.next_check_at))]


def with_more_bundles_than(
    connection: Connection, count: int, *, automatic: bool
) -> list[CourseRef]:
    trained = (
        select(models.c.course)
        .where(models.c.automatic if automatic else models.c.manifest.is_not(None))
        .group_by(models.c.course)
    )
    many = REFS.where(_c.course.in_(trained.having(func.count() > count)))
    return [CourseRef(*row) for row in connection.execute(many)]


def awaiting_refit(connection: Connection, *, missed_too: bool) -> dict[CourseRef, int]:
    """With the size of each one's log. Corrections come first, and the oldest of them."""
    size = select(func.sum(learners.c.interactions)).where(learners.c.course == _c.course)
    missed = learning.c.missed & _c.learn if missed_too else false()
    query = REFS.add_columns(size.scalar_subquery()).where(
        _c.course == learning.c.course, estimates.awaits_refit(shared_now(connection), missed)
    )
    rows = connection.execute(query.order_by(learning.c.behind_since.nulls_last()))
    return {CourseRef(*row[:-1]): int(row[-1] or 0) for row in rows}


def catching_up(connection: Connection) -> dict[CourseRef, datetime]:
    """The courses that are not up to date, and since when."""
    since = learning.c.behind_since
    query = REFS.add_columns(since).where(_c.course == learning.c.course, since.is_not(None))
    return {CourseRef(*row[:-1]): row[-1] for row in connection.execute(query)}
