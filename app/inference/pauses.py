"""Answers wait here while a correction has their course to itself, in `write_alone`."""

import asyncio
import time
from collections import Counter

from app.errors import BusyError, overloaded
from app.storage.connection.course import CourseRef, held
from app.storage.connection.database import Database

_MOST_SECONDS, _POLL_SECONDS = 30, 0.05
_MOST_ANSWERS = 100_000  # of one course


class Pauses:
    """One task watches a course for all its requests, so they take no thread from other courses."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._watches: dict[CourseRef, asyncio.Task[bool]] = {}
        self._waiting: Counter[CourseRef] = Counter()

    def __contains__(self, course: CourseRef) -> bool:
        return course in self._watches

    async def wait(self, course: CourseRef, answers: int) -> bool:
        """Until the course takes writes. Gives whether it was paused."""
        if self._waiting[course] > _MOST_ANSWERS:
            raise overloaded()
        self._waiting[course] += answers
        if course not in self._watches:
            self._watches[course] = asyncio.create_task(self._watch(course))
        return await asyncio.shield(self._watches[course])

    async def _watch(self, course: CourseRef) -> bool:
        deadline, paused = time.monotonic() + _MOST_SECONDS, False
        try:
            while True:
                try:
                    await asyncio.to_thread(self._database.write_promptly, held, course)
                except BusyError:
                    if time.monotonic() > deadline:
                        raise
                    paused = True
                    await asyncio.sleep(_POLL_SECONDS)
                else:
                    return paused
        finally:
            del self._watches[course], self._waiting[course]
