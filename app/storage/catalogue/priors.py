"""The difficulties that authors or an earlier term gave to questions, as priors of estimates."""

from collections.abc import Mapping

from sqlalchemy import select

from app.storage.connection.course import CourseConnection
from app.storage.control import estimates
from app.storage.schema import in_course, questions
from models.live.estimates import Delta, prior_rows
from models.live.table import Table

_q = questions.c
_GIVEN = select(_q.question_id, _q.prior_difficulty).where(
    in_course(questions), _q.prior_difficulty.is_not(None)
)


def given(connection: CourseConnection) -> dict[str, float]:
    """By question, the share of newcomers expected to fail."""
    return {row[0]: row[1] for row in connection.execute(_GIVEN)}


def read(connection: CourseConnection) -> Table:
    """What a refit starts from."""
    return Table.of(prior_rows(given(connection)))


def publish(connection: CourseConnection, changed: Mapping[str, float | None]) -> None:
    """In the transaction that changes the questions' rows, so that the next read has them."""
    change = Delta.of_priors(prior_rows(changed)).to_bytes()
    estimates.publish(connection, estimates.status(connection, lock=True), change, whole=False)
