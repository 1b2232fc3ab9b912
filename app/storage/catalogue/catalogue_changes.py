"""Which questions changed lately, so that a replica reads only those."""

from collections.abc import Collection

import orjson
from sqlalchemy import delete, insert, select, update

from app.answers.randomness import random_bits
from app.storage.connection.course import CourseConnection, next_number
from app.storage.schema import THIS_COURSE, catalogue, catalogue_changes, in_course

# A replica that is further behind reads the whole catalogue.
KEPT = 10_000

_c = catalogue_changes.c
_TOKEN = select(catalogue.c.token).where(in_course(catalogue))
_OWN = in_course(catalogue_changes)


def token(connection: CourseConnection) -> int:
    """The same token means the same questions, alike in all but their texts."""
    found: int = connection.execute(_TOKEN).scalar_one()
    return found


def set_up(connection: CourseConnection) -> None:
    """For a new course."""
    connection.execute(insert(catalogue).values(course=THIS_COURSE, token=0))
    _append(connection, 0, [])


def lock(connection: CourseConnection) -> None:
    """Lets one transaction at a time change a course's questions and assign their positions."""
    connection.execute(_TOKEN.with_for_update(key_share=True))  # Answers need not wait.


def record(connection: CourseConnection, positions: Collection[int]) -> None:
    """Under the lock, with the questions' positions that were added, changed or deleted."""
    if positions:
        new = random_bits(63)
        connection.execute(update(catalogue).where(in_course(catalogue)).values(token=new))
        _append(connection, new, positions)


def renew_tags_token(connection: CourseConnection) -> None:
    new = random_bits(63)
    connection.execute(update(catalogue).where(in_course(catalogue)).values(tags_token=new))


def _append(connection: CourseConnection, new: int, positions: Collection[int]) -> None:
    number, listed = next_number(connection, _c.number), orjson.dumps(list(positions)).decode()
    row = {"course": THIS_COURSE, "number": number, "token": new, "positions": listed}
    connection.execute(insert(catalogue_changes).values(row))
    connection.execute(delete(catalogue_changes).where(_OWN, _c.number <= number - KEPT))


def since(connection: CourseConnection, earlier: int) -> set[int] | None:
    """The positions changed since a token. None if it is too old, or a restore has undone it."""
    number = connection.scalar(select(_c.number).where(_OWN, _c.token == earlier))
    if number is None:
        return None
    later = connection.scalars(select(_c.positions).where(_OWN, _c.number > number))
    return {position for positions in later for position in orjson.loads(positions)}
