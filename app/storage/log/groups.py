"""Named groups of learners, such as a class. A member need not have answered yet."""

from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import Executable, Select, delete, func, insert, select

from app.errors import NotFoundError
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.control import keys, sessions
from app.storage.log import aliases
from app.storage.log.learners import drop_unused, lock
from app.storage.schema import (
    THIS_COURSE,
    group_members,
    groups,
    in_course,
    lms_classes,
    roster_ids,
)

_g, _m = groups.c, group_members.c


@BulkStatement
def _add_members(bulk: Bulk) -> Executable:
    return insert(group_members).from_select(_m.keys(), bulk.rows(*_m))


def put(connection: CourseConnection, group_id: str, learner_ids: Iterable[str]) -> list[str]:
    """Make the group, or replace its members. Gives their present ids."""
    # A merge would otherwise miss a member who is being added.
    locked = lock(connection, learner_ids).values()
    drop_unused(connection, locked)
    names = sorted({learner.learner_id for learner in locked})
    connection.execute(
        Bulk(connection.dialect.name)
        .insert(groups)
        .values(course=THIS_COURSE, group_id=group_id)
        # An update, for its lock on the group.
        .on_conflict_do_update(index_elements=groups.primary_key, set_={"group_id": group_id})
    )
    _remove_members(connection, group_id)
    _add_members(connection, ((group_id, learner_id) for learner_id in names))
    return names


def add_member(connection: CourseConnection, group_id: str, learner_id: str) -> None:
    """By the present id of a learner who is locked."""
    row = {"course": THIS_COURSE, "group_id": group_id, "learner_id": learner_id}
    new = Bulk(connection.dialect.name).insert(group_members).values(row)
    connection.execute(new.on_conflict_do_nothing())


def move_member(connection: CourseConnection, old: str, new: str) -> dict[str, bool]:
    """Gives the groups that `old` was in, and whether `new` was in each already."""
    if not (left := _locked_groups_of(connection, old)):
        return {}
    own = _locked_groups_of(connection, new)
    _leave(connection, old, left)
    _add_members(connection, ((group_id, new) for group_id in left - own))
    return {group_id: group_id in own for group_id in left}


def move_member_back(
    connection: CourseConnection, old: str, new: str, moved: Mapping[str, bool]
) -> None:
    """The reverse of `move_member`, in the groups that still have `new`."""
    if moved:
        still = _locked_groups_of(connection, new) & moved.keys()
        _leave(connection, new, [group_id for group_id in still if not moved[group_id]])
        _add_members(connection, ((group_id, old) for group_id in still))


def _locked_groups_of(connection: CourseConnection, learner_id: str) -> set[str]:
    own = select(_m.group_id).where(in_course(group_members), _m.learner_id == learner_id)
    held = select(_g.group_id).where(in_course(groups), _g.group_id.in_(own))
    connection.execute(held.order_by(_g.group_id).with_for_update())
    return set(connection.scalars(own))


def _leave(connection: CourseConnection, learner_id: str, group_ids: Collection[str]) -> None:
    own = _m.learner_id == learner_id, _m.group_id.in_(group_ids)
    connection.execute(delete(group_members).where(in_course(group_members), *own))


def remove(connection: CourseConnection, group_id: str, *, by: str) -> None:
    """Keys lose the group, so that none sees another class that is given the id later."""
    check_exists(connection, group_id)
    for table in (lms_classes, groups, group_members, roster_ids):
        connection.execute(delete(table).where(in_course(table), table.c.group_id == group_id))
    keys.lose_group(connection.shared, connection.course.course_id, group_id, by)
    sessions.end_of_group(connection, group_id)


def _remove_members(connection: CourseConnection, group_id: str) -> None:
    connection.execute(
        delete(group_members).where(in_course(group_members), _m.group_id == group_id)
    )


def members(connection: CourseConnection, group_id: str) -> list[str]:
    check_exists(connection, group_id)
    return list(connection.scalars(members_of([group_id]).order_by(_m.learner_id)))


def sizes(connection: CourseConnection, only: Collection[str] | None) -> dict[str, int]:
    size = select(func.count()).where(in_course(group_members), _m.group_id == _g.group_id)
    query = (
        select(_g.group_id, size.scalar_subquery()).where(in_course(groups)).order_by(_g.group_id)
    )
    rows = connection.execute(query if only is None else query.where(_g.group_id.in_(only)))
    return {row[0]: row[1] for row in rows}


def outsiders(
    connection: CourseConnection, group_ids: Collection[str], learner_ids: Collection[str]
) -> set[str]:
    """Those of the learners who are in none of the groups."""
    inside = members_of(group_ids).where(_m.learner_id.in_(learner_ids))
    outside = set(learner_ids) - set(connection.scalars(inside))
    if present := aliases.present_ids(connection, outside):
        strangers = outsiders(connection, group_ids, set(present.values()))
        outside -= {alias for alias, name in present.items() if name not in strangers}
    return outside


def members_of(group_ids: Collection[str]) -> Select[str]:
    return select(_m.learner_id).where(in_course(group_members), _m.group_id.in_(group_ids))


def check_exists(connection: CourseConnection, group_id: str) -> None:
    if not connection.scalar(select(_g.group_id).where(in_course(groups), _g.group_id == group_id)):
        raise NotFoundError("unknown_group", "There is no such group.", "group")
