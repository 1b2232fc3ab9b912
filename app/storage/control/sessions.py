"""Credentials that expire: the dashboard's sessions, learners' tokens, and launches' tickets.

As with keys, only a hash is stored. Each dies with the key or the LTI registration that it names.
"""

import secrets
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from app.storage.connection.course import CourseConnection, CourseRef
from app.storage.connection.database import shared_now
from app.storage.control import keys
from app.storage.log import aliases
from app.storage.schema import api_keys, courses, in_course, sessions

PREFIX = "kts_"
SESSION_LIFETIME = timedelta(hours=8)
TICKET_LIFETIME = timedelta(minutes=1)
_SWEPT_AT_ONCE = 5000

_s, _k, _c = sessions.c, api_keys.c, courses.c


class Rights(NamedTuple):
    role: str
    # The number of its one course. None leaves the courses and groups to its key.
    course: int | None = None
    groups: list[str] | None = None
    learner_id: str | None = None
    key_id: str | None = None
    registration_id: str | None = None


class Issued(NamedTuple):
    token: str
    expires_at: datetime


class StoredSession(NamedTuple):
    """With its key's limits as they are now."""

    digest: str
    role: str
    courses: list[str] | None
    groups: list[str] | None
    learner_ids: list[str] | None  # the present id, and then the aliases
    key_id: str | None
    key_name: str | None
    registration_id: str | None
    expires_at: datetime


def sealed(digest: str, seal: str) -> str:
    """A row that is stored under this is found only while the seal is the same."""
    return keys.digest(digest + seal)


def add(
    connection: Connection,
    rights: Rights,
    lifetime: timedelta,
    *,
    seal: str | None = None,
    ticket: bool = False,
) -> Issued:
    issued = _new(connection, lifetime)
    digest = keys.digest(issued.token)
    row = {"digest": sealed(digest, seal) if seal else digest, "expires_at": issued.expires_at}
    connection.execute(insert(sessions), {**rights._asdict(), **row, "ticket": ticket})
    return issued


def add_ticket(
    connection: CourseConnection,
    registration_id: str,
    role: str,
    *,
    groups: list[str] | None = None,
    learner_id: str | None = None,
) -> str:
    """For a launch, to put in an address. It opens nothing until `redeem` makes it a session."""
    rights = Rights(role, connection.course.number, groups, learner_id, None, registration_id)
    return add(connection.shared, rights, TICKET_LIFETIME, ticket=True).token


def is_ticket(connection: Connection, sent: str) -> bool:
    return bool(connection.scalar(select(_s.ticket).where(_s.digest == keys.digest(sent))))


def redeem(connection: Connection, ticket: str) -> Issued | None:
    """None if it is unknown, used or too old."""
    issued = _new(connection, SESSION_LIFETIME)
    unused = _s.digest == keys.digest(ticket), _s.ticket, _s.expires_at > shared_now(connection)
    session = {"digest": keys.digest(issued.token), "expires_at": issued.expires_at}
    changed = connection.execute(update(sessions).where(*unused).values(**session, ticket=False))
    return issued if changed.rowcount else None


def _new(connection: Connection, lifetime: timedelta) -> Issued:
    return Issued(PREFIX + secrets.token_urlsafe(32), shared_now(connection) + lifetime)


_FIND = (
    select(sessions, _c.course_id, _c.salt, _c.old_marks, _k.name, _k.courses)
    .add_columns(_k.groups.label("key_groups"))
    .outerjoin_from(sessions, api_keys, _k.key_id == _s.key_id)
    .outerjoin(courses, _c.course == _s.course)
    .where(
        _s.digest.in_([bindparam("plain"), bindparam("sealed")]),
        ~_s.ticket,
        _k.revoked_at.is_(None),
        _s.course.is_(None) | _c.course_id.is_not(None),
    )
)


def find(connection: Connection, digest: str, seal: str | None) -> StoredSession | None:
    """Unless its key or course is gone. It may have expired."""
    row = connection.execute(_FIND, {"plain": digest, "sealed": sealed(digest, seal or "")}).first()
    if row is None:
        return None
    learner_ids = None
    if row.learner_id is not None:
        course = CourseRef(row.course, row.course_id, row.salt, row.old_marks)
        learner_ids = aliases.all_names(CourseConnection(connection, course), row.learner_id)
    return StoredSession(
        row.digest,
        row.role,
        row.courses if row.course is None else [row.course_id],
        row.key_groups if row.groups is None else row.groups,
        learner_ids,
        row.key_id,
        row.name,
        row.registration_id,
        row.expires_at,
    )


def end(connection: Connection, digests: Collection[str]) -> None:
    connection.execute(delete(sessions).where(_s.digest.in_(digests)))


def end_of_registration(connection: Connection, registration_id: str) -> None:
    """Its unused tickets too."""
    connection.execute(delete(sessions).where(_s.registration_id == registration_id))


def end_of_course(connection: CourseConnection) -> None:
    connection.execute(delete(sessions).where(in_course(sessions)))


def end_of_learner(connection: CourseConnection, learner_id: str) -> bool:
    """By any of their ids. Gives whether there were any."""
    learner_ids = aliases.all_names(connection, learner_id)
    theirs = delete(sessions).where(in_course(sessions), _s.learner_id.in_(learner_ids))
    return bool(connection.execute(theirs).rowcount)


def end_of_group(connection: CourseConnection, group_id: str) -> None:
    """So that none reaches a later group with the same id."""
    limited = select(_s.digest, _s.groups).where(in_course(sessions), _s.groups.is_not(None))
    rows = connection.execute(limited)
    end(connection.shared, [digest for digest, groups in rows if group_id in groups])


def expired(connection: Connection) -> list[str]:
    """The digests of some."""
    query = select(_s.digest).where(_s.expires_at < shared_now(connection)).limit(_SWEPT_AT_ONCE)
    return list(connection.scalars(query))
