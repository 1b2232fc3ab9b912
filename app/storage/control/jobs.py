"""The queue of retraining jobs."""

import secrets
from collections import Counter
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple, get_args
from uuid import uuid4

from sqlalchemy import Connection, func, insert, select, update

from app.answers.clock import to_micros
from app.errors import ConflictError, NotFoundError
from app.storage import schema
from app.storage.connection.course import CourseConnection, CourseRef
from app.storage.connection.database import shared_now
from app.storage.control import courses, trainings
from app.storage.log import samples
from app.storage.schema import THIS_COURSE, in_course, jobs

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
STATUSES: tuple[Status, ...] = get_args(Status)

# A worker that has been silent for this long counts as dead.
LEASE = timedelta(seconds=10)
MAX_ATTEMPTS = 3
MAX_QUEUED = 10

_j = jobs.c


class Job(NamedTuple):
    job_id: str
    status: Status
    request: dict[str, Any]
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    attempts: int
    progress: dict[str, Any] | None
    model_version: str | None
    activated: bool
    reason: str | None
    metrics: dict[str, Any] | None


class Claim(NamedTuple):
    """The right to work on a job. It lapses when the job is cancelled or given to another."""

    course: CourseRef
    job_id: str
    token: str
    request: dict[str, Any]


_JOBS = select(*(_j[name] for name in Job._fields)).where(in_course(jobs))
_UPDATE = update(jobs).where(in_course(jobs))
_COUNTS = select(_j.status, func.count()).group_by(_j.status)


def enqueue(connection: CourseConnection, request: dict[str, Any]) -> Job:
    if count_by_status(connection).get("queued", 0) >= MAX_QUEUED:
        raise ConflictError(
            "too_many_jobs", f"{MAX_QUEUED} jobs are waiting already. Wait, or cancel one."
        )
    job_id = uuid4().hex
    connection.execute(
        insert(jobs).values(
            course=THIS_COURSE,
            job_id=job_id,
            status="queued",
            request=request,
            created_at=shared_now(connection.shared),
            attempts=0,
            activated=False,
        )
    )
    return get(connection, job_id)


def get(connection: CourseConnection, job_id: str) -> Job:
    row = connection.execute(_JOBS.where(_j.job_id == job_id)).first()
    if row is None:
        raise NotFoundError("unknown_job", "There is no such job.", "job_id")
    return Job(*row)


def latest(
    connection: CourseConnection, limit: int, statuses: Collection[Status] = STATUSES
) -> list[Job]:
    query = _JOBS.where(_j.status.in_(statuses)).order_by(_j.created_at.desc())
    rows = connection.execute(query.limit(limit))
    return [Job(*row) for row in rows]


def count_by_status(connection: CourseConnection) -> dict[str, int]:
    return {row[0]: row[1] for row in connection.execute(_COUNTS.where(in_course(jobs)))}


def count_in_all_courses(connection: Connection) -> dict[str, int]:
    return {row[0]: row[1] for row in connection.execute(_COUNTS)}


def cancel(connection: CourseConnection, job_id: str) -> Job:
    connection.execute(
        _UPDATE.where(_j.job_id == job_id, _j.status.in_(["queued", "running"])).values(
            _ending(connection, "cancelled", "An operator cancelled the job.")
        )
    )
    job = get(connection, job_id)
    if job.status != "cancelled":
        raise ConflictError("job_finished", f"The job has {job.status} already.", "job_id")
    return job


def cancel_all(connection: CourseConnection) -> None:
    ending = _ending(connection, "cancelled", "The course was deleted.")
    connection.execute(_UPDATE.where(_j.status.in_(["queued", "running"])).values(ending))


def claim_next(shared: Connection) -> Claim | None:
    """Take a job that waits, or whose worker has died, from the course whose turn it is.

    That is the one whose last job began longest ago, so one course's queue holds up no other's.
    """
    now, earlier = shared_now(shared), jobs.alias()
    orphaned = (_j.status == "running") & (_j.heartbeat_at < now - LEASE)
    last_turn = select(func.max(earlier.c.started_at)).where(earlier.c.course == _j.course)
    waiting = (
        courses.REFS.add_columns(_j.job_id, _j.request, _j.attempts)
        .where(_j.course == schema.courses.c.course, (_j.status == "queued") | orphaned)
        .order_by(last_turn.scalar_subquery().nulls_first(), _j.created_at)
        .with_for_update(of=jobs, skip_locked=True)
        .limit(1)
    )
    while row := shared.execute(waiting).first():
        *course, job_id, request, attempts = row
        connection = CourseConnection(shared, CourseRef(*course))
        change = _UPDATE.where(_j.job_id == job_id)
        if attempts >= MAX_ATTEMPTS:
            reason = (
                f"The job broke off {attempts} times; see the worker's log. If it ran out of "
                "memory, give it more. Or train on fewer learners with `max_learners`."
            )
            connection.execute(change.values(_ending(connection, "failed", reason)))
            continue
        claim = Claim(connection.course, job_id, secrets.token_hex(16), request)
        # The job fills in the tally, if it gets as far as reading the log.
        read = trainings.Tally(to_micros(now), samples.count_answers(connection), Counter())
        connection.execute(
            change.values(status="running", claim=claim.token, attempts=attempts + 1)
            .values(started_at=now, heartbeat_at=now, progress=None)
            .values(answers=read.answers, tally=read.as_json(), stale=False)
        )
        return claim
    return None


def amend(connection: CourseConnection, claim: Claim, /, **values: object) -> bool:
    """Change the job and renew its lease, if the claim still holds. Says whether it does."""
    result = connection.execute(
        _UPDATE.where(_j.job_id == claim.job_id, _j.claim == claim.token).values(
            heartbeat_at=shared_now(connection.shared), **values
        )
    )
    return result.rowcount == 1


def finish(
    connection: CourseConnection, claim: Claim, status: Status, reason: str, /, **values: object
) -> bool:
    return amend(connection, claim, **_ending(connection, status, reason), **values)


def release(connection: CourseConnection, claim: Claim, *, attempted: bool) -> None:
    """Put an unfinished job back in the queue. A worker's shutdown is no failed attempt."""
    attempts = _j.attempts if attempted else _j.attempts - 1
    connection.execute(
        _UPDATE.where(_j.job_id == claim.job_id, _j.claim == claim.token).values(
            status="queued", claim=None, attempts=attempts
        )
    )


def restart(connection: CourseConnection, job_ids: Collection[str]) -> None:
    """Put those that run back in the queue, to read the log again."""
    running = _UPDATE.where(_j.job_id.in_(job_ids), _j.status == "running")
    connection.execute(running.values(status="queued", claim=None, attempts=_j.attempts - 1))


def _ending(connection: CourseConnection, status: Status, reason: str) -> dict[str, object]:
    return {
        "status": status,
        "reason": reason,
        "claim": None,
        "finished_at": shared_now(connection.shared),
    }
