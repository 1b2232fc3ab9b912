"""Follows the courses that are in use, so that requests find their models and states ready."""

import random

from app.answers.clock import now_micros
from app.inference.loaded import LoadedModels
from app.inference.states import States
from app.scheduler import Chore
from app.storage.connection.course import CourseDatabase, CourseRef
from app.storage.connection.database import Database
from app.storage.control import registry
from app.storage.log import learners

_POLL_SECONDS = 0.5
# After a swap, the states of this many learners who answered within a day are rebuilt.
_REBUILT_LEARNERS = 20_000
_RECENT_MICROS = 24 * 3600 * 10**6
_LEARNERS_AT_ONCE = 100


class Watcher:
    """One query serves all those courses. With none, it asks nothing."""

    def __init__(self, database: Database, models: LoadedModels, states: States) -> None:
        self._database = database
        self._models = models
        self._states = states
        self._versions: dict[CourseRef, tuple[str, str]] = {}  # the active and the newest
        self._to_rebuild: dict[CourseRef, list[list[str]]] = {}
        self._swapped: set[CourseRef] = set()
        self._look()

    def chores(self) -> list[Chore]:
        return [Chore(self._look, _POLL_SECONDS), Chore(self._rebuild_some, _POLL_SECONDS, rest=2)]

    def _look(self) -> None:
        in_use, before = self._models.courses_in_use(), self._versions
        self._versions = self._database.read(registry.active_and_newest, in_use) if in_use else {}
        for course, (active, newest) in self._versions.items():
            was_active, was_newest = before.get(course, (active, newest))
            if newest != was_newest:
                self._models.prepare(course, newest)
            if active != was_active:
                self._models.forget(course, was_active)
                self._models.prepare(course, active)
                self._swapped.add(course)

    def _recent_learners(self, course: CourseRef) -> list[list[str]]:
        database, since = CourseDatabase(self._database, course), now_micros() - _RECENT_MICROS
        ids = database.read(learners.recently_active, since, _REBUILT_LEARNERS)
        parts = [ids[at : at + _LEARNERS_AT_ONCE] for at in range(0, len(ids), _LEARNERS_AT_ONCE)]
        # Roughly the latest first. Replicas go in different orders, and skip what others have done.
        places = sorted(range(len(parts)), key=lambda place: -place * random.uniform(1, 3))
        return [parts[place] for place in places]

    def _rebuild_some(self) -> bool:
        while self._swapped:
            course = self._swapped.pop()
            self._to_rebuild[course] = self._recent_learners(course)
        if self._to_rebuild:
            course = next(iter(self._to_rebuild))
            if parts := self._to_rebuild.pop(course):
                self._states.current(CourseDatabase(self._database, course), parts.pop())
                self._to_rebuild[course] = parts  # at the end, so that courses take turns
        return bool(self._to_rebuild)
