"""What an import needs to know of the answers that are already stored."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, Executable, func, select

from app.storage.bulk import Bulk, BulkStatement
from app.storage.schema import interactions, learners

_i, _l = interactions.c, learners.c


class StoredAnswer(NamedTuple):
    event_id: str
    digest: int
    question_id: str
    correct: bool
    answered_at: int | None
    received_at: int
    order_key: int


@BulkStatement
def _select(bulk: Bulk) -> Executable:
    return (
        select(_l.learner_id, *(_i[name] for name in StoredAnswer._fields))
        .join_from(learners, interactions, _i.learner == _l.surrogate)
        .where(_l.learner_id.in_(bulk.rows(_l.learner_id)))
        .order_by(_i.arrival)
    )


def answers_of(connection: Connection, learner_ids: Iterable[str]) -> dict[str, list[StoredAnswer]]:
    """The answers of each learner who has any, in order of arrival."""
    found: dict[str, list[StoredAnswer]] = {}
    for row in _select(connection, zip(learner_ids)).all():
        found.setdefault(row[0], []).append(StoredAnswer(*row[1:]))
    return found


def count_by_prefix(connection: Connection, prefixes: Iterable[str], length: int) -> dict[str, int]:
    """How many event ids start with each of some prefixes of one length. Reads the whole log."""
    starts = select(func.substr(_i.event_id, 1, length).label("prefix")).subquery()
    query = select(starts.c.prefix, func.count()).where(starts.c.prefix.in_(list(prefixes)))
    return dict(connection.execute(query.group_by(starts.c.prefix)).all())
