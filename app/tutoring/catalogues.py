"""Keeps a process's copies of the catalogues in use up to date."""

from collections.abc import Callable
from threading import Lock
from typing import NamedTuple
from weakref import WeakValueDictionary

from app.memory import BoundedCache
from app.storage.catalogue import catalogue_changes, questions, skills
from app.storage.connection.course import CourseConnection, CourseDatabase, CourseRef
from app.storage.control.serving import Serving
from tutoring.catalogue import Catalogue

_MAX_BYTES = 48 << 20


class _Held(NamedTuple):
    token: int
    catalogue: Catalogue


class Catalogues:
    def __init__(self) -> None:
        self._held: BoundedCache[_Held] = BoundedCache(_MAX_BYTES)
        # A lock for each course, so that one's first reading holds up no other's.
        self._updating: WeakValueDictionary[CourseRef, Lock] = WeakValueDictionary()
        self._lock = Lock()

    def current(self, database: CourseDatabase) -> Catalogue:
        """It has every change that was committed before the call."""
        course = database.course
        token, held = database.read(catalogue_changes.token), self._held.get(course)
        if held is None or held.token != token:
            with self._lock:
                updating = self._updating.setdefault(course, Lock())
            with updating:
                held = database.snapshot(_caught_up, self._held.get(course))
                self._held.put(course, held, held.catalogue.footprint)
        return held.catalogue

    def last(self, course: CourseRef) -> Catalogue | None:
        """What is in memory, which may be behind. It does not block."""
        held = self._held.get(course)
        return held.catalogue if held else None

    def as_of_snapshot(
        self, database: CourseDatabase
    ) -> Callable[[CourseConnection, Serving], Catalogue]:
        """Call it before a snapshot begins. What it gives needs no query if nothing has changed."""
        course = database.course
        if self._held.get(course) is None:
            self.current(database)
        before = self._held.get(course)

        def within(connection: CourseConnection, serving: Serving) -> Catalogue:
            if before and before.token == serving.catalogue_token:
                return before.catalogue
            held = _caught_up(connection, before)
            if self._held.get(course) is before:
                self._held.put(course, held, held.catalogue.footprint)
            return held.catalogue

        return within


def _caught_up(connection: CourseConnection, held: _Held | None) -> _Held:
    token = catalogue_changes.token(connection)
    if held and held.token == token:
        return held
    if held and (positions := catalogue_changes.since(connection, held.token)):
        stored = questions.at_without_text(connection, positions)
        catalogue = held.catalogue.changed(positions - {skills.POSITION}, stored)
        if skills.POSITION in positions:
            catalogue = catalogue.with_settings(
                skills.read(connection), skills.reviewing(connection)
            )
        return _Held(token, catalogue)
    settings = skills.read(connection), skills.reviewing(connection)
    return _Held(token, Catalogue(questions.all_without_text(connection), *settings))
