"""An import's changes to stored answers, and their undoing."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Executable,
    Text,
    bindparam,
    case,
    delete,
    func,
    select,
    update,
)

from app.storage import schema
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.control import estimates
from app.storage.imports.holders import Holders, Values, mark
from app.storage.log import amendments, learners
from app.storage.log.imported import StoredAnswer
from app.storage.privacy.cached_states import forget_states
from app.storage.schema import in_course, interactions

_i, _l, _s = interactions.c, schema.learners.c, schema.statements.c
_AS_FIRST = {"correct": "first_correct", "score": "first_score"}
_REVISABLE = (*_AS_FIRST, *_AS_FIRST.values(), "answered_at", "order_key")


def restored(holders: Holders, number: int, *, amended: bool) -> tuple[Holders, Values]:
    """As `Holders.without`. A result that was `amended` over HTTP stays, over a new original."""
    rest, before = holders.without(number)
    return rest, {_AS_FIRST.get(k, k): v for k, v in before.items()} if amended else before


def _revised(answer: Any, holders: Holders, values: Values) -> tuple[object, ...]:
    columns = (values.get(name, getattr(answer, name)) for name in _REVISABLE)
    return answer.event_id, *columns, *holders.encode()


def _of_learners(bulk: Bulk) -> ColumnElement[bool]:
    return in_course(interactions) & _i.learner.in_(bulk.rows(_i.learner))


@BulkStatement
def _set_all(bulk: Bulk) -> Executable:
    names = (*_REVISABLE, "imports", "replaced")
    given = bulk.rows(_i.learner, _i.event_id, *_i[names]).subquery()
    same = _i.learner == given.c.learner, _i.event_id == given.c.event_id
    values = {name: given.c[name] for name in names}
    return update(interactions).where(in_course(interactions), *same).values(values)


@BulkStatement
def _add_holder(bulk: Bulk) -> Executable:
    given = bulk.rows(_i.learner, _i.event_id).subquery()
    same = _i.learner == given.c.learner, _i.event_id == given.c.event_id
    own = bindparam("own", type_=Text)
    held = case((_i.imports.contains(own), _i.imports), else_=_i.imports + func.substr(own, 2))
    return update(interactions).where(in_course(interactions), *same).values(imports=held)


def add_holder(
    connection: CourseConnection, number: int, event_ids: Mapping[int, Iterable[str]]
) -> bool:
    """To imported answers, by the surrogates of locked learners. Gives whether all were there."""
    rows = [(learner, event_id) for learner, own in event_ids.items() for event_id in own]
    return not rows or _add_holder(connection, rows, own=mark(number)).rowcount == len(rows)


def revise(
    connection: CourseConnection,
    number: int,
    revisions: Mapping[int, Iterable[tuple[StoredAnswer, Values]]],
) -> None:
    """Give stored answers new values, and keep the old. By the surrogates of locked learners."""
    rows = []
    for learner, own in revisions.items():
        for answer, values in own:
            before = {name: getattr(answer, name) for name in values}
            holders = Holders.decode(answer.imports, answer.replaced).joined_by(number, before)
            rows.append((learner, *_revised(answer, holders, values)))
    if rows:
        _set_all(connection, rows)
        amendments.recount(connection, revisions.keys())


def learners_of(connection: CourseConnection, number: int) -> dict[str, int]:
    """How many answers the import holds of each learner. Reads the whole log."""
    held = select(_i.learner, func.count().label("answers"))
    held = held.where(in_course(interactions), _i.imports.contains(mark(number))).group_by(
        _i.learner
    )
    counted = held.subquery()
    query = select(_l.learner_id, counted.c.answers).where(
        in_course(schema.learners), _l.surrogate == counted.c.learner
    )
    return {row[0]: row[1] for row in connection.execute(query.order_by(_l.surrogate))}


@BulkStatement
def _select_statements(bulk: Bulk) -> Executable:
    own = in_course(schema.statements), _s.statement_id == _i.event_id
    voided = select(case((_s.learner == _i.learner, _s.voided))).where(*own).scalar_subquery()
    going = _of_learners(bulk), _i.imports == bindparam("own")
    return select(_i.event_id, voided).where(*going, voided.is_not(None))


@BulkStatement
def _unlink_statements(bulk: Bulk) -> Executable:
    named = in_course(schema.statements), _s.statement_id.in_(bulk.rows(_s.statement_id))
    return update(schema.statements).where(*named).values(learner=None, replaced=None)


@BulkStatement
def _delete_statements(bulk: Bulk) -> Executable:
    named = in_course(schema.statements), _s.statement_id.in_(bulk.rows(_s.statement_id))
    return delete(schema.statements).where(*named)


@BulkStatement
def _delete(bulk: Bulk) -> Executable:
    return delete(interactions).where(_of_learners(bulk), _i.imports == bindparam("own"))


@BulkStatement
def _select_shared(bulk: Bulk) -> Executable:
    query = select(*_i["learner", "event_id", "imports", "replaced", *_REVISABLE])
    return query.where(_of_learners(bulk), _i.imports.contains(bindparam("own")))


@BulkStatement
def _select_remaining(bulk: Bulk) -> Executable:
    latest = func.max(_i.received_at)
    return select(_i.learner, latest).where(_of_learners(bulk)).group_by(_i.learner)


@BulkStatement
def _delete_renamings(bulk: Bulk) -> Executable:
    renamed = schema.renamed_learners
    return delete(renamed).where(
        in_course(renamed), renamed.c.surrogate.in_(bulk.rows(_l.surrogate))
    )


def take_back(
    connection: CourseConnection, number: int, learner_ids: Iterable[str], state_lifetime: timedelta
) -> None:
    """Undo an import for some learners. One who has no answer left goes, and leaves no mark."""
    locked = {row.surrogate: row for row in learners.lock(connection, learner_ids).values()}
    keys, own = list(zip(locked)), mark(number)
    if indexed := _select_statements(connection, keys, own=own).all():
        # A voiding stays, as it also holds for the statement when that is sent again.
        _unlink_statements(connection, ((name,) for name, voided in indexed if voided))
        _delete_statements(connection, ((name,) for name, voided in indexed if not voided))
    _delete(connection, keys, own=own)
    rows = []
    for answer in _select_shared(connection, keys, own=own).all():
        holders = Holders.decode(answer.imports, answer.replaced)
        undone = restored(holders, number, amended=answer.first_correct is not None)
        rows.append((answer.learner, *_revised(answer, *undone)))
    if rows:
        _set_all(connection, rows)

    remaining = {row[0]: row[1] for row in _select_remaining(connection, keys)}
    for surrogate, learner in locked.items():
        learner.last_received_at = remaining.get(surrogate, 0)
        learner.arrivals = learner.arrivals if surrogate in remaining else 0
    learners.drop_unused(connection, locked.values())
    if remaining:
        learners.save(connection, (locked[surrogate] for surrogate in remaining))
        amendments.recount(connection, remaining.keys())
    if gone := sorted(locked.keys() - remaining.keys()):
        _delete_renamings(connection, zip(gone))
        forget_states(connection.shared, gone, state_lifetime)
    estimates.outdate(connection)
