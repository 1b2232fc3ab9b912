"""The audit trail: who erased, who changed a key, and who activated a model.

An entry is written in the same transaction as the action, and never names a learner.
"""

from datetime import datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, insert, select

from app.storage.connection.course import CourseConnection
from app.storage.connection.database import shared_now
from app.storage.schema import audit_trail, in_course

_a = audit_trail.c

Action = Literal[
    "learner_erased",
    "learners_merged",
    "learners_unmerged",
    "key_created",
    "key_revoked",
    "key_lost_group",
    "key_lost_course",
    "course_created",
    "course_copied",
    "course_deleted",
    "skill_renamed",
    "model_activated",
    "model_unpinned",
    "platforms_merged",
    "questions_voided",
    "questions_restored",
    "question_regraded",
    "question_deleted",
    "file_imported",
    "import_undone",
    "lms_registered",
    "lms_removed",
]

# The actors without an id. The others are `key:ID` and `job:ID`.
COMMAND_LINE = "command line"
FIRST_START = "first start"
NO_KEY = "no key"


class Entry(NamedTuple):
    position: int
    at: datetime
    actor: str
    action: Action
    details: dict[str, Any]


def note(
    connection: Connection | CourseConnection, actor: str, action: Action, **details: object
) -> None:
    """In a course's trail, or with a plain connection, in that of the whole service."""
    course = None
    if isinstance(connection, CourseConnection):
        course, connection = connection.course.number, connection.shared
    entry = {"at": shared_now(connection), "actor": actor, "action": action, "details": details}
    connection.execute(insert(audit_trail), entry | {"course": course})


def details_of(connection: CourseConnection, action: Action) -> list[dict[str, Any]]:
    query = select(_a.details).where(in_course(audit_trail), _a.action == action)
    return list(connection.scalars(query.order_by(_a.position)))


def page(
    connection: CourseConnection, limit: int, before: int | None = None, *, with_service: bool
) -> list[Entry]:
    """A course's entries, and perhaps those of the whole service. The newest come first."""
    wanted = (
        in_course(audit_trail) | _a.course.is_(None) if with_service else in_course(audit_trail)
    )
    query = select(*(_a[name] for name in Entry._fields)).where(wanted)
    if before is not None:
        query = query.where(_a.position < before)
    return [
        Entry(*row) for row in connection.execute(query.order_by(_a.position.desc()).limit(limit))
    ]
