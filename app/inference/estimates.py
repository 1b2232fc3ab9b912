"""A process's copies of the courses' live estimates."""

from typing import NamedTuple

from app.memory import BoundedCache
from app.storage.connection.course import CourseConnection, CourseRef
from app.storage.control import estimates as stored
from models.live.estimates import Delta, Estimates
from models.starter import STARTER

_MAX_BYTES = 32 << 20


class Numbered(NamedTuple):
    number: int
    token: int
    estimates: Estimates


NONE_YET = Numbered(0, 0, Estimates.empty(STARTER))


def caught_up(connection: CourseConnection, held: Numbered = NONE_YET) -> Numbered:
    """The latest estimates. It reads only what was published after those that are held."""
    for number, token, whole, content in stored.after(connection, held.token):
        if whole:
            held = Numbered(number, token, Estimates.from_bytes(content))
        else:
            before = held if number > 1 else NONE_YET
            held = Numbered(number, token, before.estimates.updated(Delta.from_bytes(content)))
    return held


class HeldEstimates:
    """The latest of each course, and those before them, for a read that began a moment earlier."""

    def __init__(self) -> None:
        self._held: BoundedCache[tuple[Numbered, Numbered]] = BoundedCache(_MAX_BYTES)

    def get(self, course: CourseRef, token: int) -> Numbered:
        """Those with this token, or else the latest, to catch up from."""
        held = self._held.get(course) or (NONE_YET,)
        return next((each for each in (*held, NONE_YET) if each.token == token), held[0])

    def keep(self, course: CourseRef, new: Numbered) -> Numbered:
        latest, before = self._held.get(course) or (NONE_YET, NONE_YET)
        pair = new, before if latest.token == new.token else latest
        self._held.put(course, pair, sum(each.estimates.footprint for each in pair))
        return new
