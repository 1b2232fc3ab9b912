"""When a course is retrained without anyone asking, and what an operator is told of that."""

from datetime import datetime, timedelta

from app.answers.clock import to_micros
from app.learning.request import RetrainRequest, enqueue
from app.settings import Settings
from app.storage.connection.course import CourseConnection, CourseDatabase
from app.storage.connection.database import shared_now
from app.storage.control import estimates, jobs, registry, serving, trainings, workers
from app.storage.log import samples
from models.starter import STARTER
from training.data.holdout_rule import RULE, leaves_enough
from training.promotion import FIRST_TRAINING, next_training

# What training takes before it has read an answer, and for each answer of `qdkt-plus`.
_FIXED_MEGABYTES, _ANSWER_BYTES = 700, 400
_SURELY_ENOUGH_LEARNERS = 50


def most_answers(settings: Settings) -> int:
    return ((settings.train_megabytes - _FIXED_MEGABYTES) << 20) // _ANSWER_BYTES


def why_not_learning(connection: CourseConnection, settings: Settings) -> str | None:
    if not settings.learn:
        return "learning is turned off for the whole service."
    return None if serving.read(connection).learn else "learning is turned off for this course."


def due_at(connection: CourseConnection, settings: Settings) -> int | None:
    """The size of the log at which it is retrained next, unless something stands in the way."""
    if why_not_learning(connection, settings) or _obstacle(connection):
        return None
    return next_training(trainings.answers_at_last(connection))


def finish_catching_up(connection: CourseConnection, settings: Settings) -> None:
    """After a correction, a course is up to date once no refit and no training is due."""
    if estimates.status(connection, lock=True).behind_since and not _is_due(connection, settings):
        estimates.note_up_to_date(connection)


def _is_due(connection: CourseConnection, settings: Settings) -> bool:
    """It stays so until a job has ended. Cancelling one holds it off until the log next changes."""
    size = due_at(connection, settings)
    if size is None or samples.count_answers(connection) < size:
        return False
    for job in jobs.latest(connection, 1):
        if job.status == "cancelled" and job.finished_at:
            corrected = estimates.status(connection).behind_since or job.finished_at
            answered = samples.count_received(connection, to_micros(job.finished_at), 1)
            return corrected > job.finished_at or answered > 0
    return True


def summary(connection: CourseConnection, settings: Settings) -> str:
    """It holds no figure of the log but the next step of the schedule, so it needs no key."""
    if off := why_not_learning(connection, settings):
        return f"Nothing is learned: {off}"
    retraining = (
        _obstacle(connection)
        or f"A new model is trained when the log has {due_at(connection, settings):,} answers."
    )
    return f"Each question's difficulty is learned from its answers. {retraining}"


def _obstacle(connection: CourseConnection) -> str | None:
    alive = workers.alive(connection.shared)
    if not alive:
        return "No worker is running, so nothing is refitted or retrained. Start `ktserve worker`."
    if not any(alive.values()):
        return "No worker can train, so nothing is retrained. Install `ktserve[train]` for one."
    active, pinned = registry.deployed(connection)
    if pinned:
        return f"The version {active} is pinned, so nothing is retrained."
    manifest = registry.get(connection, active).manifest
    if manifest and manifest["holdout"] != RULE:
        return f"No learner was held out of the version {active}, so none can be compared with it."
    some = samples.some_learners(connection, _SURELY_ENOUGH_LEARNERS)
    if sum(some.values()) >= FIRST_TRAINING and not leaves_enough(some):
        return "There are too few learners to train a model on, which takes about seven."
    return None


def queue_if_due(database: CourseDatabase, settings: Settings) -> float | None:
    """For a course that has had answers. Gives the seconds to wait, if time can make it due."""
    if (last := database.read(_last_start)) is None:
        return 0
    grown = database.read(_is_due, settings)
    hours, enough, wait = settings.retrain_every_hours, settings.retrain_after_answers, None
    if hours:
        wait = (last + timedelta(hours=hours) - database.shared.read(shared_now)).total_seconds()
        if wait <= 0:
            enough, wait = 1, None
    asked = enough and database.read(samples.count_received, to_micros(last), enough) == enough
    if grown or asked:
        request = RetrainRequest(max_answers=most_answers(settings))
        database.write(_enqueue_once, last, request, automatic=not asked)
    return wait


def _last_start(connection: CourseConnection) -> datetime | None:
    """When the latest job read the log, or the course was made. None while a job is open."""
    counts = jobs.count_by_status(connection)
    if counts.get("queued") or counts.get("running"):
        return None
    for job in jobs.latest(connection, 1):
        return job.started_at or job.created_at
    return registry.get(connection, STARTER).added_at


def _enqueue_once(
    connection: CourseConnection, last: datetime, request: RetrainRequest, *, automatic: bool
) -> None:
    """Of workers that find it due at the same time, one queues the job."""
    registry.deployed(connection, lock=True)
    if _last_start(connection) == last:
        enqueue(connection, request, automatic=automatic)
