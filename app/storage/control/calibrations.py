"""Each course's calibration for mastery, and when to see whether it still fits the log."""

from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import insert, select, update

from app.answers.randomness import random_bits
from app.storage.connection.course import CourseConnection
from app.storage.connection.database import shared_now
from app.storage.schema import THIS_COURSE, calibrations, in_course
from models.mastery.calibration import Calibration

_c = calibrations.c
_OWN = in_course(calibrations)
_UPDATE = update(calibrations).where(_OWN)
# An answer's time of receipt is taken before its commit, and by another machine's clock.
_MARGIN = timedelta(seconds=5)
# A check that has not ended by then has failed, or died with its worker.
_LEASE = timedelta(minutes=5)


class Stored(NamedTuple):
    number: int
    token: int
    checked_at: datetime
    calibration: Calibration


def set_up(connection: CourseConnection) -> None:
    """For a new course."""
    connection.execute(insert(calibrations).values(course=THIS_COURSE))


def read(connection: CourseConnection) -> Stored:
    query = select(_c.number, _c.token, _c.checked_at, _c.content).where(_OWN)
    number, token, checked_at, content = connection.execute(query).one()
    calibration = Calibration.from_bytes(content) if content else Calibration()
    return Stored(number, token, checked_at, calibration)


def publish(connection: CourseConnection, content: bytes, replacing: int | None = None) -> None:
    """With `replacing`, only if that is still the latest number.

    The same content keeps its token, and with it all cached mastery.
    """
    query = select(_c.number, _c.content).where(_OWN).with_for_update()
    number, before = connection.execute(query).one()
    if replacing in (None, number):
        new = {} if content == before else {"token": random_bits(63), "content": content}
        connection.execute(_UPDATE.values(number=number + 1, **new))


def begin_check(connection: CourseConnection) -> bool:
    """Whether this caller has taken the check that was due."""
    now = shared_now(connection.shared)
    taken = _UPDATE.where(_c.next_check_at <= now).values(next_check_at=now + _LEASE)
    return bool(connection.execute(taken).rowcount)


def end_check(connection: CourseConnection, began: datetime, pause: timedelta) -> None:
    """The log was read from `began` on."""
    then = shared_now(connection.shared) + pause
    connection.execute(_UPDATE.values(checked_at=began - _MARGIN, next_check_at=then))
