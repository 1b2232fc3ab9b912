"""A learner's row: the lock on their log, and the token that a cached state must match."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Executable,
    Update,
    case,
    delete,
    func,
    insert,
    literal,
    select,
    update,
)

from app.answers.answer import Answer
from app.answers.head import Head, LearnerRow
from app.answers.randomness import random_bits
from app.errors import unknown_course
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection, CourseRef
from app.storage.connection.database import shared_now
from app.storage.control import serving
from app.storage.control.serving import Serving
from app.storage.log import aliases
from app.storage.schema import erased_states, in_course, learners

_l = learners.c
# In the order of `LearnerRow`.
ROW = [column for column in _l if column is not _l.course]
# In a query for many courses: the course's number in the first of its rows, and else null.
FIRST = Column("first_of", BigInteger)
HEADS = select(*(_l[name] for name in Head._fields)).where(in_course(learners))


class CourseHeads(NamedTuple):
    """Some learners of a course, and what it serves, at one moment."""

    serving: Serving
    heads: dict[str, Head]  # of those who exist


@BulkStatement
def _create_or_lock(bulk: Bulk) -> Executable:
    given = bulk.rows(_l.course, _l.surrogate, _l.learner_id).subquery()
    present = aliases.present_id(given.c.course, given.c.learner_id)
    named = func.coalesce(present, given.c.learner_id).label("name")
    course, surrogate, name = select(*given.c["course", "surrogate"], named).subquery().c
    new = select(course, func.min(surrogate), name, *[literal(0)] * (len(_l) - 3))
    return (
        bulk.insert(learners)
        # Every writer locks in sorted order, to avoid deadlocks.
        .from_select(_l.keys(), new.group_by(course, name).order_by(name))
        .on_conflict_do_update(index_elements=[_l.course, _l.learner_id], set_={"token": _l.token})
        .returning(*ROW)
    )


def update_from(bulk: Bulk, name: str = "rows") -> Update:
    """Each row is a course's number and then `LearnerRow.changing`."""
    counts = (_l.interactions, _l.arrivals, _l.last_order_key, _l.last_received_at)
    changing = (_l.token, *counts, _l.lineage)
    given = bulk.rows(_l.course, _l.surrogate, *changing, name=name, of_any_course=True).subquery()
    return (
        update(learners)
        .where(_l.course == given.c.course, _l.surrogate == given.c.surrogate)
        .values({column: given.c[column.name] for column in changing})
    )


update_rows = BulkStatement(update_from)


@BulkStatement
def _delete(bulk: Bulk) -> Executable:
    return delete(learners).where(in_course(learners), _l.surrogate.in_(bulk.rows(_l.surrogate)))


@BulkStatement
def _select_heads(bulk: Bulk) -> Executable:
    asked = bulk.rows(_l.course, _l.learner_id, FIRST, of_any_course=True).subquery()
    named = (_l.course == asked.c.course) & (_l.learner_id == asked.c.learner_id)
    head = (_l[name] for name in Head._fields)
    merged = case((_l.surrogate.is_(None), aliases.present_id(asked.c.course, asked.c.learner_id)))
    return select(
        asked.c.course, asked.c.learner_id, merged, *head, *serving.columns(asked.c.first_of)
    ).select_from(asked.outerjoin(learners, named))


def heads_by_course(
    connection: Connection, learner_ids: Mapping[CourseRef, Iterable[str]]
) -> dict[CourseRef, CourseHeads]:
    """In one query, however many courses there are, and a second if an id is an alias."""
    asked = (
        (course.number, learner_id, None if nth else course.number)
        for course, own in learner_ids.items()
        for nth, learner_id in enumerate(list(own) or [""])
    )
    found: dict[int, dict[str, Head]] = {course.number: {} for course in learner_ids}
    served: dict[int, Serving] = {}
    rows = _select_heads(connection, asked).all()
    merged: dict[int, dict[str, str]] = {}
    for number, learner_id, present, surrogate, token, count, lineage, version, *rest in rows:
        if surrogate is not None:
            found[number][learner_id] = Head(surrogate, token, count, lineage)
        elif present is not None:
            merged.setdefault(number, {})[learner_id] = present
        if version is not None:
            served[number] = Serving(version, *rest)
    if len(served) < len(learner_ids):
        raise unknown_course()
    if again := {c: merged[c.number].values() for c in learner_ids if c.number in merged}:
        for course, (_, own) in heads_by_course(connection, again).items():
            names = merged[course.number].items()
            found[course.number].update((alias, own[name]) for alias, name in names if name in own)
    return {c: CourseHeads(served[c.number], found[c.number]) for c in learner_ids}


def heads(connection: CourseConnection, learner_ids: Iterable[str]) -> dict[str, Head]:
    """Unknown learners are left out."""
    course = connection.course
    return heads_by_course(connection.shared, {course: learner_ids})[course].heads


def lock(connection: CourseConnection, learner_ids: Iterable[str]) -> dict[str, LearnerRow]:
    """Lock the learners' rows, making those that are missing. End with `drop_unused`.

    An alias gives the same object as its learner's present id, which is the row's `learner_id`.
    """
    asked, rows = set(learner_ids), dict[str, LearnerRow]()
    # A merge that commits while this waits for a row takes another round.
    while True:
        found = _create_or_lock(connection, ((random_bits(63), name) for name in asked)).all()
        rows.update((row.learner_id, LearnerRow(*row)) for row in found)
        unsure = [name for name in asked if name not in rows or not rows[name].arrivals]
        present = aliases.present_ids(connection, unsure)
        names = {name: present.get(name, name) for name in asked}
        if rows.keys() >= set(names.values()):
            drop_unused(connection, map(rows.__getitem__, rows.keys() - names.values()))
            return {name: rows[names[name]] for name in asked}


def renamed(answers: Iterable[Answer], locked: Mapping[str, LearnerRow]) -> list[Answer]:
    """Each under its learner's present id."""
    return [answer.under(locked[answer.learner_id].learner_id) for answer in answers]


def save(connection: CourseConnection, changed: Iterable[LearnerRow]) -> None:
    update_rows(connection.shared, ((connection.course.number, *row.changing()) for row in changed))


def drop_unused(connection: CourseConnection, locked: Iterable[LearnerRow]) -> None:
    """Remove the rows that `lock` created for learners who then got no answer."""
    if unused := [(row.surrogate,) for row in locked if not row.arrivals]:
        _delete(connection, unused)


def remove(connection: CourseConnection, learner: LearnerRow) -> None:
    """For a learner whose answers have moved. No later erasure could find their cached state."""
    _delete(connection, [(learner.surrogate,)])
    if learner.arrivals:
        row = {"surrogate": learner.surrogate, "erased_at": shared_now(connection.shared)}
        connection.shared.execute(insert(erased_states), row)


def recently_active(connection: CourseConnection, since: int, limit: int) -> list[str]:
    """Newest first. It scans the course's learners, as an index would slow every write."""
    query = select(_l.learner_id).where(in_course(learners), _l.last_received_at >= since)
    return list(connection.scalars(query.order_by(_l.last_received_at.desc()).limit(limit)))
