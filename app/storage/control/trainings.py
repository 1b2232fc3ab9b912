"""What each retraining job read, so that one can tell later how much of it is gone."""

from collections import Counter
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, func, select, update

from app.storage.connection.course import CourseConnection
from app.storage.schema import COUNTS, in_course, interactions, jobs, models

_i, _j = interactions.c, jobs.c
_UPDATE = update(jobs).where(in_course(jobs))
_ENDED = _j.status.in_(["succeeded", "failed"]) & _j.request["activate"].as_boolean()

# A question, whether the answer has been changed, and its result. Without the second, inverting a
# question that half get right would go unseen.
Cell = tuple[str, bool, bool]
# A place in a history is counted in this many parts of the whole.
PLACES = 10**9


class Tally(NamedTuple):
    """The answers that were received by a moment. It names no learner."""

    until: int
    answers: int
    cells: Counter[Cell]

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"cells": [[*cell, count] for cell, count in self.cells.items()]}


def count(connection: CourseConnection, until: int) -> Tally:
    """Reads the whole log."""
    regraded = func.coalesce(_i.first_correct, _i.correct) != _i.correct
    cell = _i.question_id, regraded | _i.replaced.is_not(None), _i.correct
    query = select(*cell, func.count()).where(
        in_course(interactions), COUNTS, _i.received_at <= until
    )
    cells = _cells(connection.execute(query.group_by(*cell)))
    return Tally(until, cells.total(), cells)


def tally_of(connection: CourseConnection, job_id: str) -> Tally | None:
    stored = _first(connection, _j.tally, _j.job_id == job_id)
    return stored and Tally(stored["until"], stored["answers"], _cells(stored["cells"]))


def behind(connection: CourseConnection, version: str) -> str | None:
    """The job that trained this version, unless it came from a file or another course."""
    job_id: str | None = _first(connection, _j.job_id, _j.model_version == version)
    return job_id


def last(connection: CourseConnection) -> str | None:
    """The job that the schedule counts from: the latest that ran to its end and could promote."""
    job_id: str | None = _first(connection, _j.job_id, _ENDED)
    return job_id


def answers_at_last(connection: CourseConnection) -> int:
    return _first(connection, _j.answers, _ENDED) or 0


def withheld_from(connection: CourseConnection, version: str) -> tuple[int, int] | None:
    """The first answer that was too late to train on: its microsecond and its place in its log.

    Both are integers, since polars and Python round a quotient differently, and many answers tie.
    """
    found = _first(connection, _j.withheld_from, _j.model_version == version)
    return found and (found[0], found[1])


def is_stale(connection: CourseConnection, version: str) -> bool:
    """Whether it was trained on much that is gone, as of the latest refit that looked."""
    return bool(_first(connection, _j.stale, _j.model_version == version))


def mark(connection: CourseConnection, job_id: str, *, stale: bool) -> None:
    connection.execute(_UPDATE.where(_j.job_id == job_id, _j.stale != stale).values(stale=stale))


def restart_schedule(connection: CourseConnection) -> None:
    """As if the course had never been trained."""
    connection.execute(_UPDATE.where(_j.job_id == last(connection)).values(answers=0))


def drop_unused(connection: CourseConnection) -> None:
    """A tally is as long as the catalogue, so keep only those that a refit may look at."""
    kept = select(models.c.version).where(in_course(models))
    no_model = _j.model_version.is_(None) | _j.model_version.not_in(kept)
    unused = _UPDATE.where(no_model, _j.finished_at.is_not(None), _j.tally.is_not(None))
    connection.execute(unused.where(_j.job_id != last(connection)).values(tally=None))


def _first(
    connection: CourseConnection, column: ColumnElement[Any], condition: ColumnElement[bool]
) -> Any:
    query = select(column).where(in_course(jobs), condition)
    return connection.scalar(query.order_by(_j.finished_at.desc()).limit(1))


def _cells(rows: Any) -> Counter[Cell]:
    return Counter({(name, bool(changed), bool(right)): n for name, changed, right, n in rows})
