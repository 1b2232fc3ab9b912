"""Reading, locking and saving questions' rows, with their index by skill and the change log."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal, NamedTuple

from sqlalchemy import Executable, delete, insert, select, update

from app.answers import tags
from app.answers.tags import Skills
from app.storage.catalogue import catalogue_changes, priors
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection, next_number
from app.storage.control import estimates
from app.storage.schema import in_course, question_skills, questions

_q = questions.c
_MANY = 500


class QuestionRow(NamedTuple):
    position: int
    question_id: str
    skills: Skills = ()
    text: str | None = None
    retired: bool = False
    answered: bool = False
    borrowed: Literal["question", "tags"] | None = None
    void: bool = False
    from_answers: bool = False
    options: int | None = None
    prior_difficulty: float | None = None


_COLUMNS = [_q[name] for name in QuestionRow._fields]


@BulkStatement
def _select(bulk: Bulk) -> Executable:
    return select(*_COLUMNS).where(
        in_course(questions), _q.question_id.in_(bulk.rows(_q.question_id))
    )


@BulkStatement
def _create(bulk: Bulk) -> Executable:
    return insert(questions).from_select(
        ["course", *QuestionRow._fields], bulk.rows(_q.course, *_COLUMNS)
    )


@BulkStatement
def _update(bulk: Bulk) -> Executable:
    given = bulk.rows(*_COLUMNS).subquery()
    values = {name: given.c[name] for name in QuestionRow._fields[2:]}
    return (
        update(questions)
        .where(in_course(questions), _q.position == given.c.position)
        .values(values)
    )


@BulkStatement
def _delete(bulk: Bulk) -> Executable:
    return delete(questions).where(in_course(questions), _q.position.in_(bulk.rows(_q.position)))


@BulkStatement
def _unindex(bulk: Bulk) -> Executable:
    return delete(question_skills).where(
        in_course(question_skills), question_skills.c.question.in_(bulk.rows(_q.position))
    )


@BulkStatement
def _index(bulk: Bulk) -> Executable:
    return insert(question_skills).from_select(
        question_skills.c.keys(), bulk.rows(*question_skills.c)
    )


def read(connection: CourseConnection, question_ids: Iterable[str]) -> dict[str, QuestionRow]:
    """Those that exist, without a lock."""
    return _by_id(_select(connection, zip(question_ids)).all())


def borrowed(connection: CourseConnection) -> dict[str, QuestionRow]:
    return _by_id(
        connection.execute(
            select(*_COLUMNS).where(in_course(questions), _q.borrowed.is_not(None))
        ).all()
    )


def _by_id(rows: Iterable[Any]) -> dict[str, QuestionRow]:
    return {
        question_id: QuestionRow(position, question_id, tags.decode(skills), *rest)
        for position, question_id, skills, *rest in rows
    }


class LockedQuestions:
    """Locks the catalogue for the rest of the transaction. `save` stores the missing questions."""

    def __init__(self, connection: CourseConnection, question_ids: Collection[str]) -> None:
        self._connection = connection
        catalogue_changes.lock(connection)
        self.rows = read(connection, question_ids)
        self.created: set[int] = set()
        if missing := sorted(set(question_ids) - self.rows.keys()):
            first = next_number(connection, _q.position)
            new = [QuestionRow(position, name) for position, name in enumerate(missing, first)]
            self.rows.update((row.question_id, row) for row in new)
            self.created.update(row.position for row in new)

    def save(self, after: Mapping[str, QuestionRow | None]) -> None:
        """Store each row as it now is, or delete it for None."""
        connection, before = self._connection, self.rows
        deleted = {before[name].position for name, row in after.items() if row is None}
        changed = [row for name, row in after.items() if row and row != before[name]]
        retagged = [row for row in changed if row.skills != before[row.question_id].skills]
        new = (after.get(name, row) for name, row in before.items() if row.position in self.created)
        if kept := [row for row in new if row]:
            _create(connection, map(_encoded, kept))
        if updated := [row for row in changed if row.position not in self.created]:
            _update(connection, map(_encoded, updated))
        if stale := (deleted | {row.position for row in retagged}) - self.created:
            _unindex(connection, zip(stale))
        if retagged:
            _index(connection, ((skill, row.position) for row in retagged for skill in row.skills))
        if len(kept) >= _MANY:
            _analyze_if_new(connection)
        if deleted:
            _delete(connection, zip(deleted))
        toggled = {r.position for r in changed if _served(r) != _served(before[r.question_id])}
        catalogue_changes.record(connection, self.created | stale | toggled)
        if any(before[row.question_id].answered for row in retagged):
            catalogue_changes.renew_tags_token(connection)
            estimates.outdate(connection)
        shares = {name: row.prior_difficulty if row else None for name, row in after.items()}
        if given := {n: new for n, new in shares.items() if new != before[n].prior_difficulty}:
            priors.publish(connection, given)
        if given or any(row.options != before[row.question_id].options for row in changed):
            estimates.outdate(connection)


def _served(row: QuestionRow) -> tuple[object, ...]:
    """What replicas hold in memory, besides the tags."""
    return (row.retired, row.void, row.options, row.prior_difficulty)


def _analyze_if_new(connection: CourseConnection) -> None:
    """Until autovacuum has seen some rows, PostgreSQL reads a whole course for each question."""
    if connection.dialect.name == "postgresql":
        run = connection.shared.exec_driver_sql
        seen = run(f"SELECT reltuples FROM pg_class WHERE oid = '{questions.name}'::regclass")
        if seen.scalar_one() < _MANY:
            run(f"ANALYZE (SKIP_LOCKED) {questions.name}, {question_skills.name}")


def _encoded(row: QuestionRow) -> tuple[object, ...]:
    return (row.position, row.question_id, tags.encode(row.skills), *row[3:])
