"""Answers that came as xAPI statements, whose ids are unique across learners and can be voided."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from sqlalchemy import Connection, Executable, false, func, select, true

from app.answers.admission import Receipt, Submission
from app.answers.answer import Answer
from app.errors import BusyError
from app.storage import schema
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection, CourseRef, held
from app.storage.log import amendments, former_ids, imported, interactions, learners, platforms
from app.storage.log.interactions import Recorded
from app.storage.schema import in_course
from ingest.derived_ids import is_derived
from ingest.platforms import Platforms

_i, _l, _s = schema.interactions.c, schema.learners.c, schema.statements.c


class Statements(NamedTuple):
    """What one request holds."""

    answers: Sequence[Answer]  # with the ids that their learners have on their own platforms
    addresses: Sequence[str | None]  # of each answer's platform
    voided: Collection[str]
    texts: Mapping[str, str]  # by question id


class Owner(NamedTuple):
    learner_id: str
    statement_id: str
    counts: bool  # false once the answer is withdrawn


@BulkStatement
def _link(bulk: Bulk) -> Executable:
    given = bulk.rows(_i.course, _i.event_id, _i.learner).subquery()
    # An erased answer has no row, and its id must not come back here.
    row = select(_i.arrival).where(
        in_course(schema.interactions),
        _i.learner == given.c.learner,
        _i.event_id == given.c.event_id,
    )
    stored = select(given, false()).where(row.scalar_subquery().is_not(None))
    new = bulk.insert(schema.statements).from_select(_s.keys()[:4], stored)
    first = {"learner": func.coalesce(_s.learner, new.excluded.learner)}
    return new.on_conflict_do_update(
        index_elements=schema.statements.primary_key, set_=first
    ).returning(_s.statement_id, _s.learner, _s.voided)


@BulkStatement
def _mark_voided(bulk: Bulk) -> Executable:
    given = bulk.rows(_s.course, _s.statement_id).add_columns(true())
    new = bulk.insert(schema.statements).from_select(["course", "statement_id", "voided"], given)
    return new.on_conflict_do_update(
        index_elements=schema.statements.primary_key,
        set_={"voided": True, "voided_by": None, "replaced": None},
    )


@BulkStatement
def _select_owners(bulk: Bulk) -> Executable:
    counts = select(schema.STANDS).where(
        in_course(schema.interactions), _i.learner == _s.learner, _i.event_id == _s.statement_id
    )
    return (
        select(_l.learner_id, _s.statement_id, counts.scalar_subquery())
        .join_from(schema.statements, schema.learners, _s.learner == _l.surrogate)
        .where(in_course(schema.statements, schema.learners))
        .where(_s.statement_id.in_(bulk.rows(_s.statement_id)))
        .order_by(_l.learner_id)
    )


def record(connection: CourseConnection, sent: Sequence[Statements], now: int) -> Recorded:
    """Store them in a transaction. A conflicting answer does not affect the others."""
    addresses = dict.fromkeys(address for each in sent for address in each.addresses if address)
    known = platforms.register(connection, addresses)
    answers = [
        _with_learner_id(answer, known.learner_id(address, answer.learner_id))
        for each in sent
        for answer, address in zip(each.answers, each.addresses, strict=True)
    ]
    recorded = _record_answers(connection, known, answers, now) if answers else Recorded([[]], [])
    if texts := {name: text for each in reversed(sent) for name, text in each.texts.items()}:
        imported.fill_texts(connection, sorted(texts.items()))
    void(connection, {statement_id for each in sent for statement_id in each.voided})
    rest = iter(recorded.receipts[0])
    return recorded._replace(receipts=[list(islice(rest, len(each.answers))) for each in sent])


def record_batch(
    connection: Connection, batch: Mapping[CourseRef, Sequence[Statements]], now: int
) -> dict[CourseRef, Recorded]:
    """`record` for several courses, in the order in which every writer locks them."""
    return {
        course: record(held(connection, course), batch[course], now) for course in sorted(batch)
    }


def _with_learner_id(answer: Answer, learner_id: str) -> Answer:
    """An id with a prefix was never stored in another spelling."""
    same = learner_id == answer.learner_id
    return answer if same else answer._replace(learner_id=learner_id, as_sent=None)


def _record_answers(
    connection: CourseConnection, known: Platforms, answers: Sequence[Answer], now: int
) -> Recorded:
    elsewhere = former_ids.under_other_learner_ids(connection, known, answers)
    is_elsewhere = [answer.key in elsewhere for answer in answers]
    # Locked first, so that no merge changes a statement's owner after it is looked up.
    locked = learners.lock(connection, (answer.learner_id for answer in answers))
    learners.drop_unused(connection, locked.values())
    answers = learners.renamed(answers, locked)
    repeats = former_ids.under_other_event_ids(connection, answers)
    stored = owners(connection, {answer.event_id for answer in answers})
    owner = {statement_id: learner_id for learner_id, statement_id, _ in stored}
    receipts: dict[int, Receipt] = {}
    offered: dict[int, Answer] = {}
    for place, answer in enumerate(answers):
        if is_elsewhere[place]:
            receipts[place] = ("duplicate", 0)
        elif owner.setdefault(answer.event_id, answer.learner_id) != answer.learner_id:
            receipts[place] = ("conflict", 0)
        elif answer.key in repeats:
            receipts[place] = ("duplicate", 0)
        else:
            offered[place] = answer
    recorded = Recorded([[]], [])
    if offered:
        submission = Submission(list(offered.values()), partial=True)
        recorded = interactions.record(connection, [submission], now)
        receipts.update(zip(offered, recorded.receipts[0], strict=True))
        if index(connection, [each.key for each in offered.values()]):
            # Another process has just stored one of these ids. The next attempt will see that.
            raise BusyError
    for place, answer in enumerate(answers):
        # The statement is the same, and was read from a file with another pass mark or zone.
        if receipts[place][0] == "conflict" and is_derived(answer.event_id):
            receipts[place] = ("duplicate", 0)
    return recorded._replace(receipts=[[receipts[place] for place in range(len(answers))]])


def index(connection: CourseConnection, answers: Sequence[tuple[str, str]]) -> list[str]:
    """Note whose these stored answers are, and withdraw those that were voided beforehand.

    Takes learner ids and statement ids, and gives the statement ids that are another learner's.
    """
    heads = learners.heads(connection, {learner_id for learner_id, _ in answers})
    claims = [(event_id, heads[name].surrogate) for name, event_id in answers if name in heads]
    holders = dict(claims)
    linked = _link(connection, sorted(holders.items())).all()
    holders.update((statement_id, learner) for statement_id, learner, _ in linked)
    _withdraw(connection, [statement_id for statement_id, _, voided in linked if voided])
    return [statement_id for statement_id, learner in claims if learner != holders[statement_id]]


def void(connection: CourseConnection, statement_ids: Collection[str]) -> None:
    """Withdraw these statements' answers, now or when they come."""
    if statement_ids:
        _mark_voided(connection, zip(sorted(statement_ids)))
        _withdraw(connection, statement_ids)


def owners(connection: CourseConnection, statement_ids: Iterable[str]) -> list[Owner]:
    """The learner of each statement that is a stored answer."""
    return [Owner(*row) for row in _select_owners(connection, zip(statement_ids)).all()]


def _withdraw(connection: CourseConnection, statement_ids: Collection[str]) -> None:
    if statement_ids:
        for learner_id, statement_id, _ in owners(connection, statement_ids):
            amendments.amend(connection, learner_id, statement_id, None)
