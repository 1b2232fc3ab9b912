"""What a worker does between jobs: schedule retraining, refit, prune, and measure quality."""

import logging
import time
from collections.abc import Callable
from datetime import datetime

from app.answers.clock import now_micros, to_micros
from app.errors import DatabaseUnavailableError, NotFoundError
from app.learning.calibrating import follow_answers
from app.learning.refitting import refit_course
from app.learning.schedule import queue_if_due, why_not_learning
from app.monitoring.quality import live_quality
from app.registry.bundles import Bundles
from app.settings import Settings
from app.storage.connection.course import CourseDatabase, CourseRef
from app.storage.connection.database import Database
from app.storage.control import courses, estimates, job_uploads, jobs, registry
from app.storage.log import samples

logger = logging.getLogger(__name__)

# An answer's time of receipt is taken before its commit, and by another machine's clock.
_MARGIN_MICROS = 60 * 10**6
# Other courses wait for the next round, so that no job waits long.
_TURN_SECONDS = 2
_KEPT_AUTOMATIC = 3


class Upkeep:
    """One query finds the courses that have had answers. The others cost nothing."""

    def __init__(
        self, database: Database, settings: Settings, keep_alive: Callable[[], None] = lambda: None
    ) -> None:
        """`keep_alive` is called often during long work, and may raise to end it."""
        self._keep_alive = keep_alive
        self._database = database
        self._settings = settings
        self._seen: dict[CourseRef, int] = {}  # when each had its last answer
        self._looked = 0
        # By course, when to see again whether it is due for retraining.
        self._to_schedule: dict[CourseRef, float] = {}
        self._to_measure: set[CourseRef] = set()
        self._pauses: dict[Callable[[], None], float] = {
            self.schedule: 2,
            self.prune: 2,
            self.refit: 5,
            self.calibrate: 2,
            self.remove_abandoned: 10,
            self.measure: 60,
        }
        self._due = {task: time.monotonic() + pause for task, pause in self._pauses.items()}

    def run_what_is_due(self) -> None:
        for task, pause in self._pauses.items():
            if (began := time.monotonic()) >= self._due[task]:
                try:
                    task()
                except (DatabaseUnavailableError, NotFoundError):
                    pass  # The outage has been logged, or a course has just been deleted.
                except Exception:
                    logger.exception("Upkeep failed to %s", task.__name__)
                # These read whole tables, so a large log gets longer pauses.
                self._due[task] = time.monotonic() + max(pause, 50 * (time.monotonic() - began))

    def schedule(self) -> None:
        self._notice_answers()
        for course in [c for c, due in self._to_schedule.items() if due <= time.monotonic()]:
            del self._to_schedule[course]
            database = CourseDatabase(self._database, course)
            if not self._settings.learn:  # For when it is turned on again.
                database.write(estimates.outdate)
            if (wait := queue_if_due(database, self._settings)) is not None:
                self._to_schedule[course] = time.monotonic() + wait

    def prune(self) -> None:
        for keep, automatic in ((self._settings.keep_models, False), (_KEPT_AUTOMATIC, True)):
            many = courses.with_more_bundles_than
            for course in self._database.read(many, keep, automatic=automatic) if keep else ():
                for version in self._bundles(course).prune(keep or 0, automatic=automatic):
                    logger.info("Removed model %s", version)

    def refit(self) -> None:
        until = time.monotonic() + _TURN_SECONDS
        outdated = self._database.read(courses.with_outdated_estimates)
        for course in outdated if self._settings.learn else ():
            database = CourseDatabase(self._database, course)
            # A running job may yet publish estimates from the log as it read it.
            if time.monotonic() >= until or database.read(jobs.count_by_status).get("running"):
                continue
            if lease := database.write(estimates.begin_refit):
                try:
                    refit_course(database, self._bundles(course), self._keep_alive)
                except BaseException:
                    database.write(estimates.outdate)
                    raise
                database.write(estimates.end_refit, lease)

    def calibrate(self) -> None:
        until = time.monotonic() + _TURN_SECONDS
        for course in self._database.read(courses.due_for_calibration):
            if self._settings.learn and time.monotonic() < until:
                database = CourseDatabase(self._database, course)
                follow_answers(database, self._bundles(course), self._keep_alive)

    def remove_abandoned(self) -> None:
        """Remove the uploads that no worker cleaned up, as it died or the store was away."""
        for course, location in self._database.read(job_uploads.abandoned):
            self._bundles(course).discard(location)

    def measure(self) -> None:
        self._notice_answers()
        until = time.monotonic() + _TURN_SECONDS
        while self._to_measure and time.monotonic() < until:
            database = CourseDatabase(self._database, self._to_measure.pop())
            active = database.read(registry.get, database.read(registry.deployed).active)
            measured = active.quality and datetime.fromisoformat(active.quality["measured_at"])
            if database.read(samples.count_received, to_micros(measured) if measured else 0, 1):
                model = self._bundles(database.course).load(active.version)
                learns = not database.read(why_not_learning, self._settings)
                live_quality(database, model, learns=learns)

    def _bundles(self, course: CourseRef) -> Bundles:
        return Bundles(CourseDatabase(self._database, course), self._settings)

    def _notice_answers(self) -> None:
        began, before = now_micros(), self._seen
        self._seen = self._database.read(courses.with_answers_since, self._looked - _MARGIN_MICROS)
        self._looked = began
        for course, latest in self._seen.items():
            if latest != before.get(course):
                self._to_schedule[course] = 0
                self._to_measure.add(course)
