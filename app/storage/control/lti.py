"""LTI registrations, the key that the service signs with, and the nonces of past launches."""

import hashlib
from datetime import datetime, timedelta
from typing import NamedTuple

import orjson
from sqlalchemy import Connection, Table, delete, select
from sqlalchemy.dialects import postgresql, sqlite

from app.errors import ConflictError, NotFoundError
from app.storage.connection.bulk import Bulk
from app.storage.connection.course import CourseConnection
from app.storage.connection.database import shared_now
from app.storage.control import audit, sessions
from app.storage.schema import courses, in_course, lti_key, lti_nonces, lti_registrations

_r = lti_registrations.c


class Registration(NamedTuple):
    # A digest of the issuer, client and deployment, so it is the same when they are added again.
    registration_id: str
    name: str | None
    issuer: str
    client_id: str
    deployment_id: str
    login_url: str
    keys_url: str
    token_url: str
    site_url: str | None
    id_claim: str | None
    created_at: datetime

    @property
    def site(self) -> str:
        """The LMS's own address, where its rosters are, and its xAPI accounts' home page."""
        return self.site_url or self.issuer


_COLUMNS = [_r[name] for name in Registration._fields]
_OLDEST_FIRST = select(*_COLUMNS).order_by(_r.created_at, _r.registration_id)
_IDENTITY = ("issuer", "client_id", "deployment_id")


def add(connection: CourseConnection, fields: dict[str, str | None], by: str) -> Registration:
    identity = orjson.dumps([fields[name] for name in _IDENTITY])
    values = fields | {
        "course": connection.course.number,
        "registration_id": hashlib.sha256(identity).hexdigest()[:12],
        "created_at": shared_now(connection.shared),
    }
    new = _insert_if_new(connection.shared, lti_registrations).values(values)
    if (row := connection.execute(new.returning(*_COLUMNS)).first()) is None:
        detail = (
            "This issuer, client id and deployment id are registered already, in this course or "
            "another. Remove that registration, or add the tool to the LMS once for each course."
        )
        raise ConflictError("already_registered", detail, "deployment_id")
    return _noted(connection, Registration(*row), "lms_registered", by)


def remove(connection: CourseConnection, registration_id: str, by: str) -> Registration:
    gone = delete(lti_registrations).where(
        in_course(lti_registrations), _r.registration_id == registration_id
    )
    if (row := connection.execute(gone.returning(*_COLUMNS)).first()) is None:
        detail = "The course has no such registration."
        raise NotFoundError("unknown_registration", detail, "registration_id")
    sessions.end_of_registration(connection.shared, registration_id)
    return _noted(connection, Registration(*row), "lms_removed", by)


def hold(connection: CourseConnection, registration_id: str) -> bool:
    """Whether it is still there. Removing it then waits for this transaction."""
    own = select(_r.registration_id).where(
        in_course(lti_registrations), _r.registration_id == registration_id
    )
    return connection.scalar(own.with_for_update(read=True)) is not None


def remove_all(connection: CourseConnection) -> None:
    """As a course is closed, so that another can take its registrations at once."""
    connection.execute(delete(lti_registrations).where(in_course(lti_registrations)))


def _noted(
    connection: CourseConnection, registration: Registration, action: audit.Action, by: str
) -> Registration:
    shown = ("registration_id", *_IDENTITY, "keys_url")
    audit.note(connection, by, action, **{name: getattr(registration, name) for name in shown})
    return registration


def listing(connection: CourseConnection) -> list[Registration]:
    rows = connection.execute(_OLDEST_FIRST.where(in_course(lti_registrations)))
    return [Registration(*row) for row in rows]


def of_issuer(connection: Connection, issuer: str) -> dict[Registration, str]:
    """In all courses, oldest first, each with its course's id."""
    query = _OLDEST_FIRST.add_columns(courses.c.course_id).where(
        _r.issuer == issuer, _r.course == courses.c.course
    )
    return {Registration(*row[:-1]): row[-1] for row in connection.execute(query)}


def private_key(connection: Connection) -> str | None:
    found: str | None = connection.scalar(select(lti_key.c.pem))
    return found


def keep_private_key(connection: Connection, pem: str) -> str:
    """Gives the one that is stored, which another replica may have made first."""
    connection.execute(_insert_if_new(connection, lti_key).values(id=1, pem=pem))
    return private_key(connection) or pem


def spend_nonce(connection: Connection, nonce: str, keep: timedelta) -> bool:
    """False if it has been spent before."""
    now = shared_now(connection)
    connection.execute(delete(lti_nonces).where(lti_nonces.c.spent_at < now - keep))
    new = _insert_if_new(connection, lti_nonces).values(nonce=nonce, spent_at=now)
    return connection.scalar(new.returning(lti_nonces.c.nonce)) is not None


def _insert_if_new(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    return Bulk(connection.dialect.name).insert(table).on_conflict_do_nothing()
