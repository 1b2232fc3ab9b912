"""Writing answers to the log: each once, in order, and many submissions at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Executable,
    Insert,
    Integer,
    Text,
    bindparam,
    case,
    func,
    insert,
    select,
    union_all,
)

from app.answers import tags
from app.answers.admission import Admission, Change, Digests, Receipt, Submission
from app.answers.answer import Answer, Digest
from app.answers.head import LearnerRow
from app.answers.log_row import LogRow
from app.answers.tags import Skills
from app.storage import schema
from app.storage.catalogue import questions
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection, CourseRef, held
from app.storage.control import serving
from app.storage.control.serving import Serving
from app.storage.log import former_spellings, learners
from app.storage.privacy import tombstones

_i, _l, _q = schema.interactions.c, schema.learners.c, schema.questions.c
_c, _e = schema.catalogue.c, schema.erasures.c


# Submissions by course, which share their statements.
Batch = Mapping[CourseRef, Sequence[Submission]]


class Recorded(NamedTuple):
    """What became of one course's submissions."""

    receipts: list[list[Receipt]]  # by submission and answer
    changes: list[Change]
    serving: Serving | None = None  # if any answer was looked up


@dataclass(slots=True)
class _Found:
    """What SQL holds of the learners, event ids and questions of some answers in one course."""

    serving: Serving | None = None  # None if the course has been deleted
    learners: dict[str, LearnerRow] = field(default_factory=dict)
    digests: Digests = field(default_factory=dict)
    catalogue: dict[str, Skills] = field(default_factory=dict)
    void: set[str] = field(default_factory=set)  # of the questions
    # Duplicates of erased answers, and of answers that were stored in another spelling.
    repeats: set[Answer] = field(default_factory=set)

    def has_all(self, submission: Submission) -> bool:
        """Whether storing it would add no learner, and add, tag or mark no question."""
        for answer in submission.answers:
            skills = self.catalogue.get(answer.question_id)
            if skills is None or (answer.skills and not skills):
                return False
            if answer.learner_id not in self.learners:
                return False
        return self.serving is not None


def record(connection: CourseConnection, submissions: Sequence[Submission], now: int) -> Recorded:
    """Store the submissions, in a transaction. A refused one does not affect the others."""
    course, answers = connection.course, _answers_in(submissions)
    locked = learners.lock(connection, (answer.learner_id for answer in answers))
    if any(name != learner.learner_id for name, learner in locked.items()):
        submissions = [s._replace(answers=learners.renamed(s.answers, locked)) for s in submissions]
        answers = _answers_in(submissions)
    found = _look_up(connection.shared, {course: answers})[course]
    admission = Admission(found.learners, found.digests, found.repeats, found.void, now)
    receipts = [admission.admit(submission) for submission in submissions]
    catalogue = questions.fill(connection, admission.offered, found.catalogue)
    changes = admission.changes(course.number, catalogue)
    _store(connection.shared, changes)
    learners.drop_unused(connection, found.learners.values())
    return Recorded(receipts, changes, found.serving)


def record_batch(connection: Connection, batch: Batch, now: int) -> dict[CourseRef, Recorded]:
    """`record` for several courses, in a transaction."""
    recorded = {}
    if connection.dialect.name == "sqlite" and len(batch) > 1:
        # The transaction locks the whole file, so the plan cannot go out of date.
        planned = plan(connection, batch, now)
        recorded = {course: each for course, each in planned.items() if all(each.receipts)}
        _store(connection, _changes_in(recorded))
    # In sorted order, to avoid deadlocks.
    for course in sorted(batch.keys() - recorded.keys()):
        recorded[course] = record(held(connection, course), batch[course], now)
    return recorded


def plan(connection: Connection, batch: Batch, now: int) -> dict[CourseRef, Recorded]:
    """With `commit_if_unchanged`, this is `record_batch` in two round trips and no transaction.

    It takes no lock. A submission gets no receipts, and is left out, if it has a learner's or a
    question's first answer, or if its course has been deleted.
    """
    answers = {course: _answers_in(submissions) for course, submissions in batch.items()}
    planned = {}
    for course, found in _look_up(connection, answers).items():
        admission = Admission(found.learners, found.digests, found.repeats, found.void, now)
        receipts = [admission.admit(each) if found.has_all(each) else [] for each in batch[course]]
        changes = admission.changes(course.number, found.catalogue)
        planned[course] = Recorded(receipts, changes, found.serving)
    return planned


def commit_if_unchanged(connection: Connection, planned: Mapping[CourseRef, Recorded]) -> bool:
    """Store all of it, or nothing if one of its learners or questions has changed since."""
    changes = _changes_in(planned)
    rows = [row for change in changes for row in change.stored]
    catalogues = [
        (course.number, each.serving.catalogue_token)
        for course, each in planned.items()
        if each.changes and each.serving
    ]
    stored = _append_if_unchanged(
        connection,
        rows,
        questions=Bulk.parameter({(r.course, r.question_id, r.skills, bool(r.void)) for r in rows}),
        heads=Bulk.parameter(
            (c.stored[0].course, c.before.surrogate, c.before.token) for c in changes
        ),
        moved=Bulk.parameter(map(_moved, changes)),
        catalogues=Bulk.parameter(catalogues),
        expected=len(changes) + len(catalogues),
    )
    return bool(stored.scalar_one())


def insert_rows(connection: Connection, rows: list[LogRow]) -> None:
    """The caller must hold the locks on their learners' rows."""
    if connection.dialect.name == "sqlite":
        # SQLite has no round trips to save, so this is quicker than parsing a JSON parameter.
        connection.exec_driver_sql(_INSERT_INTO_SQLITE, cast("list[tuple[object, ...]]", rows))
    else:
        _insert(connection, rows)


def _answers_in(submissions: Sequence[Submission]) -> list[Answer]:
    return [answer for submission in submissions for answer in submission.answers]


def _changes_in(recorded: Mapping[CourseRef, Recorded]) -> list[Change]:
    return [change for each in recorded.values() for change in each.changes]


def _moved(change: Change) -> tuple[int, ...]:
    return (change.stored[0].course, *change.after.changing())


def _store(connection: Connection, changes: Sequence[Change]) -> None:
    if changes:
        insert_rows(connection, [row for change in changes for row in change.stored])
        learners.update_rows(connection, map(_moved, changes))


_INSERT_INTO_SQLITE = (
    f"INSERT INTO interactions ({', '.join(LogRow._fields)})"
    f" VALUES ({', '.join('?' * len(LogRow._fields))})"
)


def _insert_from(bulk: Bulk, *conditions: ColumnElement[bool]) -> Insert:
    rows = bulk.rows(*(_i[name] for name in LogRow._fields), of_any_course=True)
    return insert(schema.interactions).from_select(LogRow._fields, rows.where(*conditions))


_insert = BulkStatement(_insert_from)


def _questions_are_as_planned(bulk: Bulk) -> ColumnElement[bool]:
    columns = _q.course, _q.question_id, _q.skills, _q.void
    seen = bulk.rows(*columns, name="questions", of_any_course=True).subquery().c
    same = select(_q.answered).where(*(column == seen[column.name] for column in columns))
    return ~select(seen.course).where(same.scalar_subquery().is_not(True)).exists()


@BulkStatement
def _append_if_unchanged(bulk: Bulk) -> Executable:
    read = bulk.rows(_l.course, _l.surrogate, _l.token, name="heads", of_any_course=True).subquery()
    locked = (
        select(_l.surrogate)
        .where(_l.course == read.c.course, _l.surrogate == read.c.surrogate)
        .where(_l.token == read.c.token)
        .with_for_update(of=schema.learners, key_share=True, skip_locked=True)
        .cte("locked")
    )
    # A shared lock, so that no question is voided or deleted from now to the commit. The token is
    # that of this statement's snapshot, and so fails to match after a change that it cannot see.
    seen = bulk.rows(_c.course, _c.token, name="catalogues", of_any_course=True).subquery()
    now = schema.catalogue.alias("now").c
    shared = (
        select(_c.course)
        .where(_c.course == seen.c.course)
        .where(_c.token == select(now.token).where(now.course == seen.c.course).scalar_subquery())
        .where((_c.token == seen.c.token) | _questions_are_as_planned(bulk))
        .with_for_update(of=schema.catalogue, read=True, key_share=True, skip_locked=True)
        .cte("shared")
    )
    both = union_all(select(locked), select(shared)).subquery()
    verdict = select((func.count() == bindparam("expected")).label("ok")).select_from(both).cte()
    unchanged = select(verdict.c.ok).scalar_subquery()
    moved = learners.update_from(bulk, "moved").where(unchanged)
    added = _insert_from(bulk, unchanged)
    return select(verdict.c.ok).add_cte(added.cte("added"), moved.cte("updated"))


@BulkStatement
def _select_known(bulk: Bulk) -> Executable:
    named = (_e.mark, _l.learner_id, _i.event_id, _q.question_id, learners.FIRST)
    sent = bulk.rows(_l.course, Column("place", Integer), *named, of_any_course=True).subquery()

    def matching(column: Column[Any]) -> ColumnElement[bool]:
        return (column.table.c.course == sent.c.course) & (column == sent.c[column.name])

    # A subquery, as a join that was planned on a small table reads all of a learner's answers.
    digests = (
        select(_i.digest.cast(Text) + " " + func.coalesce(_i.extras_digest.cast(Text), ""))
        .where(matching(_i.event_id), _i.learner == _l.surrogate)
        .scalar_subquery()
    )
    served = serving.columns(sent.c.first_of)
    row = [case((sent.c.mark.is_not(None), c)) for c in learners.ROW if c is not _l.learner_id]
    # A question that is not marked as answered can be deleted, so its first answer has to lock it.
    question = (case((_q.answered, _q.skills)), _q.void)
    return select(sent.c.place, _e.mark, *question, digests, *row, *served).select_from(
        sent.outerjoin(schema.learners, matching(_l.learner_id))
        .outerjoin(schema.questions, matching(_q.question_id))
        .outerjoin(schema.erasures, matching(_e.mark))
    )


def _look_up(
    connection: Connection, answers: Mapping[CourseRef, Sequence[Answer]]
) -> dict[CourseRef, _Found]:
    """One query serves all the courses, unless an answer may be a repeat."""
    found = {course: _Found() for course in answers}
    erased: dict[CourseRef, set[str]] = {course: set() for course in answers}
    sent: list[tuple[Answer, _Found, set[str]]] = []
    keys = []
    for course, own in answers.items():
        salted, its, number = (
            tombstones.Marks(course),
            (found[course], erased[course]),
            course.number,
        )
        # What is the same for several answers is asked only with the first.
        marks = {name: salted.of(name) for name in {answer.learner_id for answer in own}}
        asked = {answer.question_id: answer.question_id for answer in own}
        for nth, answer in enumerate(own):
            name, question_id = answer.learner_id, asked.pop(answer.question_id, None)
            ids = (marks.pop(name, None), name, answer.event_id, question_id)
            keys.append((number, len(sent), *ids, None if nth else number))
            sent.append((answer, *its))

    rows = _select_known(connection, keys).all()
    served_at = -len(Serving._fields)
    for place, erasure, skills, void, digests, surrogate, *row in rows:
        answer, known, erased_learners = sent[place]
        if row[served_at] is not None:
            known.serving = Serving(*row[served_at:])
        if surrogate is not None:
            known.learners[answer.learner_id] = LearnerRow(
                surrogate, answer.learner_id, *row[:served_at]
            )
        if digests is not None:
            core, _, extras = digests.partition(" ")
            known.digests[answer.key] = Digest(int(core), int(extras) if extras else None)
        if skills is not None:
            known.catalogue[answer.question_id] = tags.decode(skills)
        if void:
            known.void.add(answer.question_id)
        if erasure is not None:
            erased_learners.add(answer.learner_id)

    for course, known in found.items():
        in_course = CourseConnection(connection, course)
        suspects = [answer for answer in answers[course] if answer.learner_id in erased[course]]
        if course.old_marks:
            suspects += filter(tombstones.Marks(course).may_be_misspelt, answers[course])
        # An import has left out its erased answers already, unless it was told to restore them.
        if suspects := [answer for answer in suspects if not answer.imports]:
            known.repeats |= tombstones.erased_answers(in_course, suspects)
        if known.digests:
            known.repeats |= former_spellings.repeats(in_course, answers[course], known.digests)
    return found
