"""Joining two learners' answers into one log, and taking them apart. Both learners are locked."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, count, dropwhile
from operator import attrgetter
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    Column,
    Executable,
    Integer,
    delete,
    func,
    insert,
    select,
    tuple_,
    update,
)

from app.answers.answer import displaced_id, file_source, is_ours, undisplaced_id
from app.answers.head import LearnerRow
from app.storage import schema
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.imports.holders import Holders, holder_numbers
from app.storage.log import amendments, learners
from app.storage.log.histories import answers_of
from app.storage.schema import checkpoints, in_course, interactions, statements
from ingest.derived_ids import is_derived, may_be_one

_i, _s = interactions.c, statements.c
# Both of a row's keys, so that whichever index the planner takes finds it at once.
_KEYS = _i.learner, _i.event_id, _i.order_key, _i.arrival
# Where a row goes.
_TO = Column("to_learner", BigInteger), Column("to_event_id", schema.Id)


class Moved(NamedTuple):
    """One answer of the merged learner. It is stored as a JSON array, so the order must stay."""

    event_id: str
    now: str  # its event id in the joined log
    twin: str | None  # the event id under which the other learner had the same answer
    is_statement: bool


class _Stored(NamedTuple):
    learner: int
    event_id: str
    order_key: int
    arrival: int
    digest: int
    received_at: int
    imports: str | None
    timed: bool
    amended: bool

    def place(self) -> tuple[int, str, int, int]:
        return self.learner, self.event_id, self.order_key, self.arrival

    def likeness(self) -> tuple[int, str | None]:
        """What two copies of one answer share. Without a time, that includes the event id."""
        return self.digest, None if self.timed else undisplaced_id(self.event_id)


def join(connection: CourseConnection, source: LearnerRow, target: LearnerRow) -> list[Moved]:
    """An answer that both have is kept once. Different answers under one event id both stay."""
    coming, present = _stored(connection, source), _stored(connection, target)
    stated = _hand_over(connection, source, target, (each.event_id for each in coming))
    ids = {each: each.event_id for each in present}  # of the joined log
    taken = set(ids.values())
    alike: dict[object, list[_Stored]] = defaultdict(list)
    for each in present:
        alike[each.likeness()].append(each)
    reserved = taken | {each.event_id for each in coming}
    moved, dropped, shared = [], [], []
    for answer in coming:
        kept, now = answer, answer.event_id
        if twin := _twin(answer, alike[answer.likeness()]):
            alike[answer.likeness()].remove(twin)
            # A correction outlasts its copy, and undoing one copy's import leaves the answer.
            kept, other = sorted((twin, answer), key=lambda a: (not a.amended, bool(a.imports)))
            dropped.append(other.place())
            if kept.imports:
                holders = {*holder_numbers(kept.imports), *holder_numbers(other.imports)}
                shared.append((*kept.place(), Holders(tuple(sorted(holders)), {}).encode()[0]))
            # Only a platform's own id tells a repeat over HTTP.
            if now in taken or is_ours(now) or not is_ours(twin.event_id):
                now = twin.event_id
            del ids[twin]
        elif now in taken:
            reserved.add(now := _free_id(answer, reserved))
        ids[kept] = now
        moved.append(Moved(answer.event_id, now, twin and twin.event_id, answer.event_id in stated))
    _delete(connection, dropped)
    _set_holders(connection, shared)
    for name in (stated | set(filter(is_derived, taken))).difference(ids.values()):
        own = _s.statement_id == name, _s.learner == target.surrogate
        connection.execute(delete(statements).where(in_course(statements), *own))

    # Each log keeps its own order of arrival, which is numbered again from where they interleave.
    both = heapq.merge(present, coming, key=attrgetter("received_at"))
    kept_rows = (each for each in both if each in ids)
    changing = dropwhile(lambda a: (a.learner, a.event_id) == (target.surrogate, ids[a]), kept_rows)
    places = zip(changing, count(target.arrivals + 1))
    _move(connection, ((*a.place(), target.surrogate, ids[a], n) for a, n in places))
    _recount(connection, target)
    return moved


def split(
    connection: CourseConnection, source: LearnerRow, target: LearnerRow, moved: Sequence[Moved]
) -> None:
    """Give back what `join` moved, as it is now. Both keep an answer that both had."""
    here, back = target.surrogate, source.surrogate
    stored = {each.event_id: each for each in _stored(connection, target)}
    rows = [(stored[each.now], each) for each in moved if each.now in stored]
    _copy(connection, ((*row.place(), back, a.event_id) for row, a in rows if a.twin))
    goals = ((row, (here, a.twin) if a.twin else (back, a.event_id)) for row, a in rows)
    _move(connection, ((*row.place(), *goal, row.arrival) for row, goal in goals))
    _hand_over(connection, target, source, (a.event_id for a in moved if a.is_statement))
    # They would outlive an erasure of the learner who leaves.
    connection.execute(
        delete(checkpoints).where(in_course(checkpoints), checkpoints.c.learner == here)
    )
    _recount(connection, source)
    _recount(connection, target)


def _stored(connection: CourseConnection, learner: LearnerRow) -> list[_Stored]:
    flags = (_i.answered_at, _i.first_correct)
    query = select(*(_i[name] for name in _Stored._fields[:7]), *(f.is_not(None) for f in flags))
    rows = connection.execute(query.where(answers_of(learner.surrogate)).order_by(_i.arrival))
    return list(map(_Stored._make, rows))


def _twin(answer: _Stored, alike: Iterable[_Stored]) -> _Stored | None:
    """Of the answers with this one's question, result and time, the one that is the same answer."""
    if file_source(answer.event_id) and not answer.timed:
        return None  # The same id then means two rows of one file.
    own = undisplaced_id(answer.event_id)
    same = (other for other in alike if undisplaced_id(other.event_id) == own)
    unnamed = (other for other in alike if _is_named_by_content(answer.event_id, other.event_id))
    return next(chain(same, unnamed), None)


def _is_named_by_content(one: str, other: str) -> bool:
    """Whether either id was made from the answer, and so does not tell it from the other."""
    if is_derived(one) or is_derived(other):
        return may_be_one(one, other) if is_derived(one) else may_be_one(other, one)
    return bool(file_source(one) or file_source(other))


def _free_id(answer: _Stored, taken: Collection[str]) -> str:
    """One under which a repeat of the answer is still recognised."""
    if file_source(answer.event_id):
        start = answer.event_id.rpartition(":")[0]
        options = (f"{start}:{nth}" for nth in count(1))
    else:
        options = (displaced_id(answer.event_id, answer.digest + n) for n in count())
    return next(each for each in options if each not in taken)


def _recount(connection: CourseConnection, learner: LearnerRow) -> None:
    latest = select(*(func.coalesce(func.max(each), 0) for each in (_i.arrival, _i.received_at)))
    found = connection.execute(latest.where(answers_of(learner.surrogate))).one()
    learner.arrivals, learner.last_received_at = found
    learners.save(connection, [learner])
    (learner.interactions,) = amendments.recount(connection, [learner.surrogate]).values()


def _hand_over(
    connection: CourseConnection, giver: LearnerRow, taker: LearnerRow, event_ids: Iterable[str]
) -> set[str]:
    """Gives those of the ids that are the giver's statements."""
    rows = ((giver.surrogate, event_id, taker.surrogate) for event_id in event_ids)
    return set(_relink(connection, rows).scalars())


@BulkStatement
def _relink(bulk: Bulk) -> Executable:
    given = bulk.rows(_s.learner, _s.statement_id, _TO[0]).subquery()
    own = _s.statement_id == given.c.statement_id, _s.learner == given.c.learner
    change = update(statements).where(in_course(statements), *own)
    return change.values(learner=given.c.to_learner).returning(_s.statement_id)


@BulkStatement
def _delete(bulk: Bulk) -> Executable:
    own = tuple_(*_KEYS).in_(bulk.rows(*_KEYS))
    return delete(interactions).where(in_course(interactions), own)


@BulkStatement
def _set_holders(bulk: Bulk) -> Executable:
    given = bulk.rows(*_KEYS, _i.imports).subquery()
    own = (key == given.c[key.name] for key in _KEYS)
    return update(interactions).where(in_course(interactions), *own).values(imports=given.c.imports)


@BulkStatement
def _move(bulk: Bulk) -> Executable:
    given = bulk.rows(*_KEYS, *_TO, Column("to_arrival", Integer)).subquery()
    own = (key == given.c[key.name] for key in _KEYS)
    return (
        update(interactions)
        .where(in_course(interactions), *own)
        .values(learner=given.c.to_learner, event_id=given.c.to_event_id)
        .values(arrival=given.c.to_arrival)
    )


@BulkStatement
def _copy(bulk: Bulk) -> Executable:
    given = bulk.rows(*_KEYS, *_TO).subquery()
    own = (key == given.c[key.name] for key in _KEYS)
    changed = {"learner": given.c.to_learner, "event_id": given.c.to_event_id}
    rows = select(*(changed.get(column.name, column) for column in _i))
    return insert(interactions).from_select(_i.keys(), rows.where(in_course(interactions), *own))
