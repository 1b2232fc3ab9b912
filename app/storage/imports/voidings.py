"""The xAPI voidings in a file, and their undoing. A statement's row has what an undo needs."""

from collections.abc import Collection

import orjson
from sqlalchemy import Executable, bindparam, case, delete, select, true, update

from app.storage import schema
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.control import estimates
from app.storage.imports import register
from app.storage.imports.register import Import
from app.storage.log import amendments, learners, statements
from app.storage.log.histories import answers_of
from app.storage.schema import in_course

_i, _q, _s = schema.interactions.c, schema.questions.c, schema.statements.c
_OWN = in_course(schema.statements)
_LOST = ("correct", *amendments.FIRST, "score", "metadata", "duration_seconds", "hints")
_WITH_ANSWERS = schema.statements.outerjoin(
    schema.interactions,
    in_course(schema.interactions) & (_i.learner == _s.learner) & (_i.event_id == _s.statement_id),
)


@BulkStatement
def _select(bulk: Bulk) -> Executable:
    query = select(_s.statement_id, _s.voided, *_i[_LOST]).select_from(_WITH_ANSWERS)
    return query.where(_OWN, _s.statement_id.in_(bulk.rows(_s.statement_id)))


@BulkStatement
def _note(bulk: Bulk) -> Executable:
    given = bulk.rows(_s.statement_id, _s.replaced).subquery()
    change = update(schema.statements).where(_OWN, _s.statement_id == given.c.statement_id)
    return change.values(voided_by=bindparam("own"), replaced=given.c.replaced)


def void(connection: CourseConnection, begun: Import, statement_ids: Collection[str]) -> None:
    fresh: dict[str, str | None] = dict.fromkeys(statement_ids)
    for statement_id, voided, *lost in _select(connection, zip(statement_ids)).all():
        fresh[statement_id] = orjson.dumps(dict(zip(_LOST, lost, strict=True))).decode()
        if voided:
            del fresh[statement_id]
    statements.void(connection, fresh)
    _note(connection, fresh.items(), own=begun.number)
    register.hold(connection, begun)


def withdrawn(connection: CourseConnection) -> list[tuple[int, str]]:
    """The import and the question of each stored answer that an import has withdrawn."""
    query = select(_s.voided_by, _i.question_id).select_from(_WITH_ANSWERS)
    query = query.where(_OWN, _s.voided_by.is_not(None), _s.learner.is_not(None))
    return [(row[0], row[1]) for row in connection.execute(query)]


def take_back(connection: CourseConnection, undone: Import, limit: int) -> int:
    """Undo up to `limit` of an import's voidings, and give how many."""
    own = select(_s.statement_id).where(_OWN, _s.voided_by == undone.number)
    some = connection.scalars(own.limit(limit)).all()
    learners.lock(connection, (each.learner_id for each in statements.owners(connection, some)))
    still = _OWN & (_s.voided_by == undone.number) & _s.statement_id.in_(some)
    query = select(_s.learner, _s.statement_id, _s.replaced).where(still, _s.learner.is_not(None))
    rows = connection.execute(query).all()
    is_void = select(case((_q.void, true()))).where(
        in_course(schema.questions), _q.question_id == _i.question_id
    )
    for learner, event_id, replaced in rows:
        # One that came after its voiding has kept only its result.
        lost = orjson.loads(replaced) if replaced else {"correct": _i.first_correct}
        change = update(schema.interactions).where(answers_of(learner), _i.event_id == event_id)
        connection.execute(
            change.values({"first_correct": None, "void": is_void.scalar_subquery()} | lost)
        )
    connection.execute(delete(schema.statements).where(still, _s.learner.is_(None)))
    unvoid = update(schema.statements).where(still)
    connection.execute(unvoid.values(voided=False, voided_by=None, replaced=None))
    if rows:
        amendments.recount(connection, {row.learner for row in rows})
        estimates.outdate(connection)
    register.hold_undo(connection, undone)
    return len(some)
