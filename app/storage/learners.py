"""A learner's row: the lock on their log, and the token that a cached state must match."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, Executable, delete, select, update

from app.storage.bulk import Bulk, BulkStatement
from app.storage.schema import deployment, learners

_l = learners.c


class Head(NamedTuple):
    """Where a learner's log stands."""

    surrogate: int
    token: int
    interactions: int


@dataclass(slots=True)
class Learner:
    """A locked row."""

    surrogate: int
    learner_id: str
    token: int
    interactions: int
    arrivals: int
    last_order_key: int
    last_received_at: int

    def head(self) -> Head:
        return Head(self.surrogate, self.token, self.interactions)


@BulkStatement
def _create_or_lock(bulk: Bulk) -> Executable:
    return (
        bulk.insert(learners)
        .from_select(_l.keys(), bulk.rows(*_l))
        .on_conflict_do_update(index_elements=[_l.learner_id], set_={"token": _l.token})
        .returning(*_l)
    )


@BulkStatement
def _update(bulk: Bulk) -> Executable:
    changing = (_l.token, _l.interactions, _l.arrivals, _l.last_order_key, _l.last_received_at)
    given = bulk.rows(_l.surrogate, *changing).subquery()
    return (
        update(learners)
        .where(_l.surrogate == given.c.surrogate)
        .values({column: given.c[column.name] for column in changing})
    )


@BulkStatement
def _delete(bulk: Bulk) -> Executable:
    return delete(learners).where(_l.surrogate.in_(bulk.rows(_l.surrogate)))


@BulkStatement
def _select_heads(bulk: Bulk) -> Executable:
    found = deployment.outerjoin(learners, _l.learner_id.in_(bulk.rows(_l.learner_id)))
    columns = (deployment.c.active, _l.learner_id, _l.surrogate, _l.token, _l.interactions)
    return select(*columns).select_from(found)


def heads(connection: Connection, learner_ids: Iterable[str]) -> tuple[str, dict[str, Head]]:
    """The active model's version, and the heads of the learners that exist, in one query."""
    rows = _select_heads(connection, zip(learner_ids)).all()
    return rows[0][0], {row[1]: Head(*row[2:]) for row in rows if row[1] is not None}


def lock(connection: Connection, learner_ids: Iterable[str]) -> dict[str, Learner]:
    """Lock the learners' rows, making those that are missing. Follow it with `save`."""
    # Every writer locks in sorted order, so that none waits for another in a circle.
    new = ((_random(), learner_id, 0, 0, 0, 0, 0) for learner_id in sorted(set(learner_ids)))
    return {row[1]: Learner(*row) for row in _create_or_lock(connection, new).all()}


def save(connection: Connection, changed: Iterable[Learner], locked: Iterable[Learner]) -> None:
    """Store the changed rows under new tokens, and drop those that `lock` made for nothing."""
    rows = []
    for row in changed:
        row.token = _random()
        counts = (row.interactions, row.arrivals, row.last_order_key, row.last_received_at)
        rows.append((row.surrogate, row.token, *counts))
    if rows:
        _update(connection, rows)
    if unused := [(row.surrogate,) for row in locked if not row.arrivals]:
        _delete(connection, unused)


def _random() -> int:
    return secrets.randbits(63)
