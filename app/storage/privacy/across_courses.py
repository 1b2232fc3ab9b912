"""Finding a learner's id in all courses, in one query however many there are."""

from collections.abc import Collection

from sqlalchemy import Connection, Executable, or_, select

from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseRef
from app.storage.control.courses import REFS
from app.storage.privacy.tombstones import Marks
from app.storage.schema import (
    aliases,
    courses,
    erasures,
    group_members,
    learner_names,
    learners,
    roster_ids,
    sessions,
)

_c, _e = courses.c, erasures.c


def holding(
    connection: Connection, learner_id: str, only: Collection[str] | None
) -> list[CourseRef]:
    """The courses in which the id has answers, a name, a group or another id, by their ids."""
    tables = (learners, learner_names, group_members, aliases, sessions)
    columns = (aliases.c.alias, roster_ids.c.other_id, *(table.c.learner_id for table in tables))
    named = (
        select(each).where(each.table.c.course == _c.course, each == learner_id) for each in columns
    )
    query = REFS.where(or_(*(each.exists() for each in named))).order_by(_c.course_id)
    return _among(only, connection, query)


def is_known(connection: Connection, learner_id: str, only: Collection[str] | None) -> bool:
    """Whether in any course this id has answers, a name, a group or another id, or was erased."""
    if holding(connection, learner_id, only):
        return True
    marks = ((each.number, Marks(each).of(learner_id)) for each in _among(only, connection, REFS))
    return _select_erasure(connection, marks).first() is not None


def _among(
    only: Collection[str] | None, connection: Connection, query: Executable
) -> list[CourseRef]:
    found = (CourseRef(*row) for row in connection.execute(query))
    return [course for course in found if only is None or course.course_id in only]


@BulkStatement
def _select_erasure(bulk: Bulk) -> Executable:
    asked = bulk.rows(_e.course, _e.mark, of_any_course=True).subquery()
    return select(_e.mark).where(_e.course == asked.c.course, _e.mark == asked.c.mark).limit(1)
