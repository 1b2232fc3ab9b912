"""The ids that rosters give for each member. They name no learner until an admin merges them."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import Executable, delete, func, or_, select, update

from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.log import aliases
from app.storage.schema import in_course, roster_ids

OWN = "own"  # the kind of the id by which the member is in the class

_r = roster_ids.c
_THIS_COURSE = in_course(roster_ids)


class Claim(NamedTuple):
    """Both ids are the present ones."""

    group_id: str
    learner_id: str
    other_id: str
    kind: str


@BulkStatement
def _add(bulk: Bulk) -> Executable:
    given = [column for column in _r if column is not _r.undone]
    return bulk.insert(roster_ids).from_select(given, bulk.rows(*given)).on_conflict_do_nothing()


def replace(
    connection: CourseConnection, group_id: str, claims: Mapping[str, Mapping[str, str]]
) -> None:
    """Takes each member's ids with their kinds."""
    connection.execute(delete(roster_ids).where(_THIS_COURSE, _r.group_id == group_id, ~_r.undone))
    _add(connection, ((group_id, own, *each) for own in claims for each in claims[own].items()))


def standing(connection: CourseConnection) -> list[Claim]:
    """In all the course's classes, but for those whose merge was undone."""
    ids = (func.coalesce(aliases.present_id(_r.course, c), c) for c in _r["learner_id", "other_id"])
    rows = connection.execute(select(_r.group_id, *ids, _r.kind, _r.undone).where(_THIS_COURSE))
    claims = [(Claim(*row[:-1]), row.undone) for row in rows]
    apart = {(claim.learner_id, claim.other_id) for claim, undone in claims if undone}
    return [c for c, _ in claims if c.kind == OWN or (c.learner_id, c.other_id) not in apart]


def keep_apart(connection: CourseConnection, one: str, other: str) -> None:
    """After a merge of these two was undone."""
    ids = [aliases.all_names(connection, each) for each in (one, other)]
    joins = (_r.learner_id.in_(a) & _r.other_id.in_(b) for a, b in (ids, ids[::-1]))
    connection.execute(update(roster_ids).where(_THIS_COURSE, or_(*joins)).values(undone=True))


def given_for(connection: CourseConnection, learner_ids: Collection[str]) -> list[str]:
    """What rosters gave for this learner, beside these ids of theirs."""
    theirs = select(_r.other_id).where(_THIS_COURSE, _r.learner_id.in_(learner_ids), ~_r.undone)
    return sorted(set(connection.scalars(theirs)).difference(learner_ids))


def forget(connection: CourseConnection, learner_ids: Collection[str]) -> None:
    named = _r.learner_id.in_(learner_ids) | _r.other_id.in_(learner_ids)
    connection.execute(delete(roster_ids).where(_THIS_COURSE, named))
