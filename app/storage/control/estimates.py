"""A course's live estimates, as numbered rows that never change, and the requests to refit them.

A row holds a whole set, or what changed since the row before it. Number 0 stands for none yet.
Each row also has a random token, since a number repeats after a failover.
"""

from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, func, insert, select, type_coerce, update

from app.answers.randomness import random_bits
from app.storage.connection.course import CourseConnection
from app.storage.connection.database import shared_now
from app.storage.schema import THIS_COURSE, estimates, in_course, learning

_e, _l = estimates.c, learning.c
_UPDATE = update(learning).where(in_course(learning))
_SINCE = _l.outdated_at, _l.behind_since
# A refit that has been silent for this long is taken to have died with its process.
REFIT_LEASE = timedelta(seconds=15)


class Learning(NamedTuple):
    number: int  # of the latest estimates
    token: int
    refitted: int  # the number of those that the latest refit published
    # Changes are stored until they add up to the size of a whole set.
    room: int
    published_at: datetime | None
    # Since when a correction has waited for a refit to begin.
    outdated_at: datetime | None
    # Some answers were not learned from, which a refit mends when there is time.
    missed: bool
    # Random, while a refit runs. Only its holder publishes the result.
    claim: int | None
    # From a correction until all that depends on it is redone.
    behind_since: datetime | None


class StoredSet(NamedTuple):
    number: int
    token: int
    whole: bool
    content: bytes


def set_up(connection: CourseConnection) -> None:
    """For a new course."""
    connection.execute(insert(learning).values(course=THIS_COURSE))


def status(connection: CourseConnection, *, lock: bool = False) -> Learning:
    """One transaction at a time publishes, under the lock."""
    query = select(*(_l[name] for name in Learning._fields)).where(in_course(learning))
    return Learning(*connection.execute(query.with_for_update() if lock else query).one())


def after(connection: CourseConnection, token: int) -> list[StoredSet]:
    """The rows after the one with this token, in order. If there is no such row, all."""
    held = select(_e.number).where(in_course(estimates), _e.token == token).correlate(None)
    query = select(*(_e[name] for name in StoredSet._fields)).where(
        in_course(estimates), _e.number > func.coalesce(held.scalar_subquery(), 0)
    )
    return [StoredSet(*row) for row in connection.execute(query.order_by(_e.number))]


def publish(
    connection: CourseConnection, before: Learning, content: bytes, *, whole: bool
) -> StoredSet:
    """`before` was read under the lock."""
    new = StoredSet(before.number + 1, random_bits(63), whole, content)
    connection.execute(insert(estimates).values(course=THIS_COURSE, **new._asdict()))
    connection.execute(
        _UPDATE.values(number=new.number, token=new.token).values(
            published_at=shared_now(connection.shared),
            room=len(content) if whole else before.room - len(content),
        )
    )
    if whole:
        connection.execute(delete(estimates).where(in_course(estimates), _e.number < new.number))
    return new


def outdate(connection: CourseConnection) -> None:
    """Ask for a refit, in the transaction that changes what was learned from.

    It locks the row even if one is due already, so that no refit begins before that commits.
    """
    now = shared_now(connection.shared)
    since = {each: func.coalesce(each, type_coerce(now, each.type)) for each in _SINCE}
    connection.execute(_UPDATE.values(since))


def note_missed(connection: CourseConnection) -> None:
    connection.execute(_UPDATE.where(~_l.missed).values(missed=True))


def awaits_refit(now: datetime, or_if: ColumnElement[bool]) -> ColumnElement[bool]:
    """The condition on `learning` that a refit is asked for and none runs, or that one has died."""
    asked = _l.claim.is_(None) & (_l.outdated_at.is_not(None) | or_if)
    return asked | (_l.claim.is_not(None) & (_l.heartbeat_at <= now - REFIT_LEASE))


def begin_refit(connection: CourseConnection, *, take_over: bool = False) -> int | None:
    """A claim, if this caller has taken the request. A later correction makes a new request."""
    now, claim = shared_now(connection.shared), random_bits(63)
    change = _UPDATE.values(claim=claim, heartbeat_at=now, outdated_at=None, missed=False)
    taken = connection.execute(change if take_over else change.where(awaits_refit(now, _l.missed)))
    return claim if taken.rowcount else None


def renew_claim(connection: CourseConnection, claim: int) -> None:
    now = shared_now(connection.shared)
    connection.execute(_UPDATE.where(_l.claim == claim).values(heartbeat_at=now))


def end_refit(connection: CourseConnection, claim: int, content: bytes | None) -> None:
    """Publish the result, unless another refit took over. With learning off there is none."""
    before = status(connection, lock=True)
    if before.claim == claim:
        change = _UPDATE.values(claim=None)
        if content is None:
            connection.execute(change.values(missed=True))
        else:
            number = publish(connection, before, content, whole=True).number
            connection.execute(change.values(refitted=number))


def give_up_refit(connection: CourseConnection, claim: int) -> None:
    if connection.execute(_UPDATE.where(_l.claim == claim).values(claim=None)).rowcount:
        outdate(connection)


def note_up_to_date(connection: CourseConnection) -> None:
    """Unless a refit is due or runs."""
    idle = _UPDATE.where(_l.outdated_at.is_(None), _l.claim.is_(None))
    connection.execute(idle.values(behind_since=None))
