"""A model that was trained on much that is gone gives way, and the course is trained again."""

from collections import Counter

from app.storage.catalogue import borrowed_questions
from app.storage.connection.course import CourseConnection, CourseDatabase
from app.storage.control import jobs, registry, trainings
from models.starter import STARTER

# Much is this share of all its answers, or the second of one question's, if that is enough to learn
# a question from. Less moves predictions by under 0.01 on average.
_SHARE, _QUESTION_SHARE, _QUESTION_ANSWERS = 0.05, 1 / 3, 20


def review(database: CourseDatabase, *, learns: bool) -> None:
    """Compare the log with what the active model, the last training and any running one read."""
    active = database.read(registry.deployed).active
    served, last = database.read(trainings.behind, active), database.read(trainings.last)
    looked_at = {job_id for job_id in (served, last, *database.read(_running)) if job_id}
    stale = {job_id for job_id in looked_at if database.snapshot(_much_is_gone, job_id)}

    def act(connection: CourseConnection) -> None:
        # Jobs come before the deployment, as when a job ends.
        for job_id in sorted(looked_at):
            trainings.mark(connection, job_id, stale=job_id in stale)
        gives_way = served in stale and learns and not registry.deployed(connection).pinned
        if gives_way or last in stale:
            trainings.restart_schedule(connection)
        # A job that was to be judged against the stale model starts again too.
        jobs.restart(connection, _running(connection) if gives_way else stale)
        if gives_way:
            found = registry.promote(connection, STARTER, replacing=active, by="refit")
            if found == registry.Deployment(active, pinned=False):
                borrowed_questions.replace(connection, {})

    if looked_at:
        database.write(act)


def _running(connection: CourseConnection) -> list[str]:
    return [job.job_id for job in jobs.latest(connection, jobs.MAX_QUEUED, ["running"])]


def _much_is_gone(connection: CourseConnection, job_id: str) -> bool:
    if (then := trainings.tally_of(connection, job_id)) is None:
        return False
    now = trainings.count(connection, then.until)
    had, lost = Counter[str](), Counter[str]()
    for cell, count in then.cells.items():
        had[cell[0]] += count
        lost[cell[0]] += max(count - now.cells[cell], 0)
    return max(lost.total(), then.answers - now.answers) > _SHARE * then.answers or any(
        count >= max(_QUESTION_ANSWERS, _QUESTION_SHARE * had[name]) for name, count in lost.items()
    )
