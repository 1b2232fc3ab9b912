"""What a worker does beside its jobs: schedule retraining, refit, prune, and measure quality."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from threading import Event

from app.answers.clock import now_micros, to_micros
from app.errors import DatabaseUnavailableError, NotFoundError
from app.learning.calibrating import follow_answers
from app.learning.quality import measure_quality
from app.learning.refitting import QUICK_ANSWERS, refit_course
from app.learning.schedule import finish_catching_up, queue_if_due
from app.monitoring.logs import logging_with
from app.registry.bundles import Bundles
from app.scheduler import Chore
from app.settings import Settings
from app.storage.connection.course import CourseDatabase, CourseRef
from app.storage.connection.database import Database
from app.storage.control import courses, estimates, job_uploads, registry
from app.storage.log import samples

logger = logging.getLogger(__name__)

# An answer's time of receipt is taken before its commit, and by another machine's clock.
_MARGIN_MICROS = 60 * 10**6
# Other courses wait for the next round, which takes in those that have come due meanwhile.
_TURN_SECONDS = 2
_KEPT_AUTOMATIC = 3
# After a refit, rest this many times as long: the course before its next correction is seen to, and
# the worker before it learns answers that were only missed.
_CORRECTED_REST, _MISSED_REST = 2, 50
_FAILED_REST_SECONDS = 10

# The sizes of log that share a chore for their refits.
LANES = range(QUICK_ANSWERS + 1), range(QUICK_ANSWERS + 1, sys.maxsize)


class _StoppedError(BaseException):
    """Ends a refit when its worker stops."""


class _Answered:
    """One query finds the courses that have had answers. The others cost nothing."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._seen: dict[CourseRef, int] = {}  # when each had its last answer
        self._looked = 0

    def since_last_look(self) -> list[CourseRef]:
        began, before = now_micros(), self._seen
        self._seen = self._database.read(courses.with_answers_since, self._looked - _MARGIN_MICROS)
        self._looked = began
        return [course for course, latest in self._seen.items() if latest != before.get(course)]


class Upkeep:
    """Chores may run at the same time, so no two of them share a field that changes."""

    def __init__(
        self, database: Database, settings: Settings, stopping: Event | None = None
    ) -> None:
        self._stopping = stopping or Event()
        self._database = database
        self._settings = settings
        self._for_schedule, self._for_measure = _Answered(database), _Answered(database)
        # By course, when to see again whether it is due for retraining.
        self._to_schedule: dict[CourseRef, float] = {}
        self._rests_until: dict[CourseRef, float] = {}
        self._missed_due = 0.0
        self._to_measure: set[CourseRef] = set()

    def chores(self) -> list[Chore]:
        """They read whole tables, so a large log gets longer rests.

        Two go course by course, and a long rest there would hold up all the other courses.
        """
        return [
            Chore(self.catch_up, 2, rest=5),
            Chore(self.calibrate, 2, rest=5),
            Chore(self.schedule, 2, rest=50),
            Chore(self.prune, 2, rest=50),
            Chore(self.remove_abandoned, 10, rest=50),
            Chore(self.measure, 60, rest=50),
        ]

    def catch_up(self) -> None:
        """After a correction, queue the training that is due, or note that none is."""
        for course in self._database.read(courses.catching_up):
            with self._working_on(course) as database:
                database.write(finish_catching_up, self._settings)
                queue_if_due(database, self._settings)

    def schedule(self) -> None:
        self._to_schedule.update(dict.fromkeys(self._for_schedule.since_last_look(), 0))
        self.catch_up()
        for course in [c for c, due in self._to_schedule.items() if due <= time.monotonic()]:
            del self._to_schedule[course]
            with self._working_on(course) as database:
                if not self._settings.learn:  # For when it is turned on again.
                    database.write(estimates.note_missed)
                if (wait := queue_if_due(database, self._settings)) is not None:
                    self._to_schedule[course] = time.monotonic() + wait

    def prune(self) -> None:
        for keep, automatic in ((self._settings.keep_models, False), (_KEPT_AUTOMATIC, True)):
            many = courses.with_more_bundles_than
            for course in self._database.read(many, keep, automatic=automatic) if keep else ():
                with self._working_on(course) as database:
                    bundles = Bundles(database, self._settings)
                    for version in bundles.prune(keep or 0, automatic=automatic):
                        logger.info("Removed model %s", version)

    def refit(self, sizes: range = range(sys.maxsize)) -> None:
        """Refit the courses that wait for it, of those whose logs have such sizes."""
        began, working = time.monotonic(), time.thread_time()
        missed_too = self._settings.learn and began >= self._missed_due
        waiting = self._database.read(courses.awaiting_refit, missed_too=missed_too)
        self._rests_until = {c: end for c, end in self._rests_until.items() if end > began}
        for course in [c for c in waiting if waiting[c] in sizes and c not in self._rests_until]:
            self._rests_until[course] = self._refit(course) + time.monotonic()
            self._missed_due = time.monotonic() + _MISSED_REST * (time.thread_time() - working)
            if time.monotonic() >= began + _TURN_SECONDS or self._stopping.is_set():
                break

    def _refit(self, course: CourseRef) -> float:
        """Gives the seconds for which that course rests."""
        began = time.thread_time()
        with self._working_on(course) as database:
            refit_course(database, self._settings, self._check_stop)
            return _CORRECTED_REST * (time.thread_time() - began)
        return _FAILED_REST_SECONDS

    def _check_stop(self) -> None:
        if self._stopping.is_set():
            raise _StoppedError

    def calibrate(self) -> None:
        until = time.monotonic() + _TURN_SECONDS
        for course in self._database.read(courses.due_for_calibration):
            if self._settings.learn and time.monotonic() < until:
                with self._working_on(course) as database:
                    follow_answers(database, self._check_stop)

    def remove_abandoned(self) -> None:
        """Remove the uploads that no worker cleaned up, as it died or the store was away."""
        for course, location in self._database.read(job_uploads.abandoned):
            with self._working_on(course) as database:
                Bundles(database, self._settings).discard(location)

    def measure(self) -> None:
        self._to_measure.update(self._for_measure.since_last_look())
        until = time.monotonic() + _TURN_SECONDS
        while self._to_measure and time.monotonic() < until:
            with self._working_on(self._to_measure.pop()) as database:
                active = database.read(registry.get, database.read(registry.deployed).active)
                last = active.quality and datetime.fromisoformat(active.quality["measured_at"])
                if database.read(samples.count_received, to_micros(last) if last else 0, 1):
                    model = Bundles(database, self._settings).load(active.version)
                    measure_quality(database, self._settings, model)

    @contextmanager
    def _working_on(self, course: CourseRef) -> Iterator[CourseDatabase]:
        """One course's failure is logged under its id, and the others still get their turn."""
        with logging_with(course=course.course_id):
            try:
                yield CourseDatabase(self._database, course)
            except DatabaseUnavailableError:
                raise
            except (NotFoundError, _StoppedError):
                pass  # The course has just been deleted, or the worker is stopping.
            except Exception:
                logger.exception("Upkeep failed")
