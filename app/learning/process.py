"""The process that a job runs in. It gives its memory back, and can be killed at any moment."""

import logging
import os
import shutil
import signal
from contextlib import suppress
from multiprocessing import parent_process
from pathlib import Path
from threading import Thread

from app.errors import NotFoundError, UnavailableError
from app.monitoring.logs import configure_logging
from app.settings import Settings
from app.storage.connection.course import CourseDatabase
from app.storage.connection.database import Database, database_url
from app.storage.control import jobs
from app.storage.control.jobs import Claim
from models.errors import UserError
from training.extra import check_train_extra

logger = logging.getLogger(__name__)


def run_job(settings: Settings, claim: Claim, scratch: Path) -> None:
    configure_logging(course=claim.course.course_id)
    # Ctrl-C reaches the whole process group, and the worker decides what becomes of the job.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(10)  # Requests on the same machine come first.
    Thread(target=_die_with_worker, args=[scratch], daemon=True).start()
    database = CourseDatabase(Database(database_url(settings)), claim.course)
    try:
        check_train_extra()
        from app.learning.retrain import retrain

        retrain(database, settings, claim, scratch)
        return
    except UnavailableError:
        logger.exception("Job %s lost the database, and will be taken up again", claim.job_id)
        return
    except UserError as error:
        reason = str(error)
    except Exception as error:
        logger.exception("Job %s failed", claim.job_id)
        reason = f"Training failed with {type(error).__name__}. The worker's log says where."
    with suppress(NotFoundError):  # The course may have been deleted.
        database.write(jobs.finish, claim, "failed", reason)


def _die_with_worker(scratch: Path) -> None:
    if (worker := parent_process()) is not None:
        worker.join()
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)
