"""The groups that stand for an LMS's contexts (its courses), and the state of their rosters."""

import secrets
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, insert, or_, select, update

from app.storage.connection.bulk import Bulk
from app.storage.connection.course import CourseConnection, CourseRef
from app.storage.connection.database import shared_now
from app.storage.control.courses import REFS
from app.storage.schema import (
    THIS_COURSE,
    courses,
    groups,
    in_course,
    lms_classes,
    lti_registrations,
)
from models.spelling import canonical

_k = lms_classes.c


class Context(NamedTuple):
    registration_id: str
    context_id: str
    title: str
    roster_url: str | None


class Status(NamedTuple):
    title: str
    fetched_at: datetime | None
    error: str | None


class Due(NamedTuple):
    course: CourseRef
    registration_id: str
    group_id: str
    roster_url: str


def put(connection: CourseConnection, context: Context) -> str:
    """Make the context's class, or update it. Gives its group id."""
    # Random, so that it is no other group's id, nor one that a deleted class had.
    new_id = canonical(f"{context.title} ({secrets.token_hex(4)})")
    row = {"course": THIS_COURSE, "group_id": new_id, **context._asdict()}
    latest = {"title": context.title, "roster_url": context.roster_url}
    group_id: str = connection.scalar(
        Bulk(connection.dialect.name)
        .insert(lms_classes)
        .values(row)
        .on_conflict_do_update(
            index_elements=_k["course", "registration_id", "context_id"], set_=latest
        )
        .returning(_k.group_id)
    )
    if group_id == new_id:
        connection.execute(insert(groups).values(course=THIS_COURSE, group_id=group_id))
    return group_id


def find(connection: CourseConnection, context: Context) -> str | None:
    """Its class's group id. The class is locked."""
    same = _k.registration_id == context.registration_id, _k.context_id == context.context_id
    query = select(_k.group_id).where(in_course(lms_classes), *same).with_for_update()
    group_id: str | None = connection.scalar(query)
    return group_id


def statuses(connection: CourseConnection) -> dict[str, Status]:
    """By group id."""
    query = select(_k.group_id, _k.title, _k.fetched_at, _k.error).where(in_course(lms_classes))
    return {row[0]: Status(*row[1:]) for row in connection.execute(query)}


def note_fetch(
    connection: CourseConnection, group_id: str, began: datetime, error: str | None = None
) -> bool:
    """False if the class is gone, or has a roster that was asked for later. It locks the class."""
    values = {"tried_at": began, "error": error} | ({} if error else {"fetched_at": began})
    newest = or_(_k.fetched_at.is_(None), _k.fetched_at <= began)
    own = update(lms_classes).where(in_course(lms_classes), _k.group_id == group_id, newest)
    return connection.execute(own.values(values)).rowcount > 0


def claim_due(connection: Connection, every: timedelta) -> Due | None:
    """The class, in any course, whose roster has waited longest. No other worker then takes it."""
    now, registered = shared_now(connection), lti_registrations.c
    query = (
        REFS.add_columns(_k.registration_id, _k.group_id, _k.roster_url)
        .where(_k.course == courses.c.course, _k.roster_url.is_not(None))
        .where(registered.course == _k.course, registered.registration_id == _k.registration_id)
        .where(_k.tried_at < now - every)
        .order_by(_k.tried_at)
        .limit(1)
        .with_for_update(of=lms_classes, skip_locked=True)
    )
    if (row := connection.execute(query).first()) is None:
        return None
    own = update(lms_classes).where(_k.course == row.course, _k.group_id == row.group_id)
    connection.execute(own.values(tried_at=now))
    return Due(CourseRef(*row[:-3]), *row[-3:])
