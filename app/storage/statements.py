"""Answers that came as xAPI statements, whose ids are unique across learners and can be voided."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, Executable, false, func, select, true

from app.errors import ConflictError
from app.storage import amendments, imported, interactions, learners, schema
from app.storage.admission import Submission
from app.storage.answers import Answer
from app.storage.bulk import Bulk, BulkStatement
from app.storage.interactions import Recorded

_i, _l, _s = schema.interactions.c, schema.learners.c, schema.statements.c


class Statements(NamedTuple):
    """What one request holds."""

    answers: Sequence[Answer]
    voided: Collection[str]
    texts: Mapping[str, str]  # by question id


class Owner(NamedTuple):
    learner_id: str
    statement_id: str
    counts: bool  # false once the answer is withdrawn


@BulkStatement
def _link(bulk: Bulk) -> Executable:
    given = bulk.rows(_i.event_id, _i.learner).subquery()
    # An erased answer has no row, and its id must not come back here.
    row = select(_i.arrival).where(_i.learner == given.c.learner, _i.event_id == given.c.event_id)
    stored = select(given, false()).where(row.scalar_subquery().is_not(None))
    new = bulk.insert(schema.statements).from_select(_s.keys(), stored)
    first = {"learner": func.coalesce(_s.learner, new.excluded.learner)}
    return new.on_conflict_do_update(index_elements=[_s.statement_id], set_=first).returning(*_s)


@BulkStatement
def _mark_voided(bulk: Bulk) -> Executable:
    given = bulk.rows(_s.statement_id).add_columns(true())
    new = bulk.insert(schema.statements).from_select(["statement_id", "voided"], given)
    return new.on_conflict_do_update(index_elements=[_s.statement_id], set_={"voided": True})


@BulkStatement
def _select_owners(bulk: Bulk) -> Executable:
    counts = select(schema.COUNTS).where(_i.learner == _s.learner, _i.event_id == _s.statement_id)
    return (
        select(_l.learner_id, _s.statement_id, counts.scalar_subquery())
        .join_from(schema.statements, schema.learners, _s.learner == _l.surrogate)
        .where(_s.statement_id.in_(bulk.rows(_s.statement_id)))
        .order_by(_l.learner_id)
    )


def record(connection: Connection, sent: Sequence[Statements], now: int) -> Recorded:
    """Store all of them in a transaction, which a conflict leaves to the caller to roll back."""
    answers = [answer for each in sent for answer in each.answers]
    recorded = Recorded([[] for _ in sent], [])
    if answers:
        recorded = interactions.record(connection, [Submission(each.answers) for each in sent], now)
        receipts = (receipt for part in recorded.receipts for receipt in part)
        for answer, (status, _) in zip(answers, receipts, strict=True):
            if status == "conflict":
                raise _conflict(answer.event_id)
        for statement_id in index(connection, [answer[:2] for answer in answers]):
            raise _conflict(statement_id)
    if texts := {name: text for each in reversed(sent) for name, text in each.texts.items()}:
        imported.fill_texts(connection, sorted(texts.items()))
    void(connection, {statement_id for each in sent for statement_id in each.voided})
    return recorded


def index(connection: Connection, answers: Sequence[tuple[str, str]]) -> list[str]:
    """Note whose these stored answers are, and withdraw those that were voided beforehand.

    Takes learner ids and statement ids, and gives the statement ids that are another learner's.
    """
    _, heads = learners.heads(connection, {learner_id for learner_id, _ in answers})
    claims = [(event_id, heads[name].surrogate) for name, event_id in answers if name in heads]
    holders = dict(claims)
    linked = _link(connection, sorted(holders.items())).all()
    holders.update((statement_id, learner) for statement_id, learner, _ in linked)
    _withdraw(connection, [statement_id for statement_id, _, voided in linked if voided])
    return [statement_id for statement_id, learner in claims if learner != holders[statement_id]]


def void(connection: Connection, statement_ids: Collection[str]) -> None:
    """Withdraw these statements' answers, now or when they come."""
    if statement_ids:
        _mark_voided(connection, zip(sorted(statement_ids)))
        _withdraw(connection, statement_ids)


def owners(connection: Connection, statement_ids: Iterable[str]) -> list[Owner]:
    """Of those statements that are stored answers."""
    return [Owner(*row) for row in _select_owners(connection, zip(statement_ids)).all()]


def _withdraw(connection: Connection, statement_ids: Collection[str]) -> None:
    if statement_ids:
        for learner_id, statement_id, _ in owners(connection, statement_ids):
            amendments.amend(connection, learner_id, statement_id, None)


def _conflict(statement_id: str) -> ConflictError:
    detail = f"The statement {statement_id!r} is stored with another learner, question or result."
    return ConflictError("event_conflict", detail, "id")
