"""Runs jobs one at a time, each in a process of its own, and does refits and upkeep meanwhile."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from app.errors import NotFoundError, UnavailableError
from app.learning.process import run_job
from app.learning.upkeep import LANES, Upkeep
from app.lti import roster
from app.monitoring.logs import logging_with
from app.registry.bundles import Bundles
from app.scheduler import Chore, Scheduler
from app.settings import Settings
from app.storage.connection.course import CourseDatabase
from app.storage.connection.database import Database
from app.storage.control import jobs, workers
from app.storage.control.jobs import Claim
from training.extra import can_train

logger = logging.getLogger(__name__)

_POLL_SECONDS = 1.0


class Worker:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._id = f"{socket.gethostname()}/{uuid4().hex}"
        self._scheduler = Scheduler()
        self._stopping = self._scheduler.stopping
        self._can_train = can_train()

    def run(self) -> None:
        """Work until `stop`. A job that is running then goes back in the queue."""
        with self.in_background():
            while not self._stopping.wait(_POLL_SECONDS):  # Windows cannot interrupt a long wait.
                pass

    def stop(self) -> None:
        self._stopping.set()

    def is_alive_on_this_host(self) -> bool:
        """Whether a worker here, in any process, has checked in lately."""
        hosts = {worker.partition("/")[0] for worker in self._database.read(workers.alive)}
        return socket.gethostname() in hosts

    @contextmanager
    def in_background(self) -> Iterator[None]:
        with suppress(UnavailableError):
            self._check_in()
        logger.info("Waiting for retraining jobs")
        upkeep = partial(Upkeep, self._database, self._settings, self._stopping)
        chores = [
            Chore(self._take_jobs, _POLL_SECONDS, at_once=True),
            *(Chore(partial(upkeep().refit, each), _POLL_SECONDS, at_once=True) for each in LANES),
            *upkeep().chores(),
            roster.chore(self._database),
        ]
        try:
            with self._scheduler.running(chores):
                yield
        finally:
            with suppress(UnavailableError):
                self._database.write(workers.check_out, self._id)

    def _check_in(self) -> None:
        self._database.write(workers.check_in, self._id, self._can_train)

    def _take_jobs(self) -> None:
        self._check_in()
        while not self._stopping.is_set() and (claim := self._database.write(jobs.claim_next)):
            with logging_with(course=claim.course.course_id):
                self._supervise(claim)

    def _supervise(self, claim: Claim) -> None:
        logger.info("Starting job %s", claim.job_id)
        with TemporaryDirectory(prefix="ktserve-") as scratch:
            arguments = (self._settings, claim, Path(scratch))
            process = get_context("spawn").Process(target=run_job, args=arguments)
            process.start()
            try:
                while process.is_alive() and self._holds(claim):
                    if self._stopping.wait(_POLL_SECONDS):
                        break
            finally:
                process.kill()
                process.join()
        database = CourseDatabase(self._database, claim.course)
        with suppress(NotFoundError):  # The course may have been deleted.
            database.write(jobs.release, claim, attempted=not self._stopping.is_set())
            status = database.read(jobs.get, claim.job_id).status
            logger.info("Job %s is now %s", claim.job_id, status)
        with suppress(NotFoundError):
            Bundles(database, self._settings).clean_up_after(claim)

    def _holds(self, claim: Claim) -> bool:
        try:
            self._check_in()
            return CourseDatabase(self._database, claim.course).write(jobs.amend, claim)
        except NotFoundError:
            return False
        except UnavailableError:
            # If another worker takes the job meanwhile, the lapsed claim keeps this one harmless.
            return True
