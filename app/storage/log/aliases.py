"""The ids that learners had before a merge, which go on naming them.

An alias has no row in `learners`, so it is looked for only where an id has none. It always names
the present id, never another alias, and changes only while that learner's row is locked.
"""

from collections.abc import Collection, Iterable

from sqlalchemy import ColumnElement, Executable, ScalarSelect, select

from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.schema import aliases, in_course

_a = aliases.c


def present_id(course: ColumnElement[int], name: ColumnElement[str]) -> ScalarSelect[str]:
    """In SQL. It is null unless the name is an alias."""
    return select(_a.learner_id).where(_a.course == course, _a.alias == name).scalar_subquery()


@BulkStatement
def _select_by_alias(bulk: Bulk) -> Executable:
    asked = bulk.rows(_a.course, _a.alias).subquery().c
    return select(asked.alias, present_id(asked.course, asked.alias))


@BulkStatement
def _select_by_learner(bulk: Bulk) -> Executable:
    asked = _a.learner_id.in_(bulk.rows(_a.learner_id))
    return select(_a.alias, _a.learner_id).where(in_course(aliases), asked)


def present_ids(connection: CourseConnection, learner_ids: Collection[str]) -> dict[str, str]:
    """For those of the ids that are aliases."""
    rows = _select_by_alias(connection, zip(learner_ids)).all() if learner_ids else ()
    return {alias: name for alias, name in rows if name is not None}


def of_learners(connection: CourseConnection, learner_ids: Iterable[str]) -> dict[str, str]:
    """All aliases of these present ids, in order, each with the id that it stands for."""
    rows = sorted(_select_by_learner(connection, zip(learner_ids)))
    return {row.alias: row.learner_id for row in rows}


def all_names(connection: CourseConnection, learner_id: str) -> list[str]:
    """The learner's present id, and then their aliases."""
    present = present_ids(connection, [learner_id]).get(learner_id, learner_id)
    return [present, *of_learners(connection, [present])]


def of_course(connection: CourseConnection) -> list[dict[str, str]]:
    """Every alias, with the id that it stands for."""
    query = select(_a.alias, _a.learner_id).where(in_course(aliases)).order_by(_a.alias)
    return [{"alias": alias, "learner_id": name} for alias, name in connection.execute(query)]
