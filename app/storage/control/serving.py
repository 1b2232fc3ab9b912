"""What decides a course's predictions besides its log. It is read together with the log's heads."""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, case, select

from app.errors import unknown_course
from app.storage.connection.course import CourseConnection
from app.storage.schema import (
    THIS_COURSE,
    calibrations,
    catalogue,
    courses,
    deployment,
    learning,
    models,
)


class Serving(NamedTuple):
    version: str  # of the active model
    learn: bool
    estimates: int  # the number of the latest
    estimates_token: int
    catalogue_token: int
    tags_token: int
    calibration_token: int
    renames: str  # of skills, since the active model was trained


_COLUMNS = (
    deployment.c.active,
    courses.c.learn,
    learning.c.number,
    learning.c.token,
    catalogue.c.token,
    catalogue.c.tags_token,
    calibrations.c.token,
    models.c.renames,
)


def _active_of(course: ColumnElement[Any]) -> ColumnElement[Any]:
    query = select(deployment.c.active).where(deployment.c.course == course)
    return query.correlate_except(deployment).scalar_subquery()


def columns(course: ColumnElement[Any]) -> list[ColumnElement[Any]]:
    """The fields of `Serving`, to add to a query. Where `course` is null they cost nothing.

    The first is null for a course that has been deleted.
    """
    active, *others, renames = (select(c).where(c.table.c.course == course) for c in _COLUMNS)
    active = active.where(courses.c.course == deployment.c.course, courses.c.course_id.is_not(None))
    renames = renames.where(models.c.version == _active_of(course))
    queries = active, *others, renames
    return [case((course.is_not(None), query.scalar_subquery())) for query in queries]


_READ = select(*columns(THIS_COURSE))


def read(connection: CourseConnection) -> Serving:
    found = Serving(*connection.execute(_READ).one())
    if not found.version:
        raise unknown_course()
    return found
