"""Void questions. Their answers stay in the log, marked so that they do not count."""

from collections.abc import Mapping, Sequence
from typing import cast

from sqlalchemy import Executable, bindparam, update

from app.storage.catalogue import question_rows, questions
from app.storage.catalogue.question_rows import LockedQuestions
from app.storage.catalogue.questions import QuestionChange
from app.storage.connection.bulk import Bulk, BulkStatement, one_of
from app.storage.connection.course import CourseConnection, CourseDatabase
from app.storage.control import audit, estimates
from app.storage.log import amendments
from app.storage.schema import STANDS, in_course, interactions

_i = interactions.c


class ChangeOrVoiding(QuestionChange, total=False):
    void: bool


@BulkStatement
def _mark(bulk: Bulk) -> Executable:
    return (
        update(interactions)
        .where(in_course(interactions), one_of(_i.question_id, bulk.rows(_i.question_id)), STANDS)
        .values(void=bindparam("mark"))
        .returning(_i.learner)
    )


def put(database: CourseDatabase, changes: Sequence[ChangeOrVoiding], by: str) -> None:
    """`questions.upsert`, with `void`. Only a change of that holds up the course's writes."""
    wanted = {change["question_id"]: change["void"] for change in changes if "void" in change}
    others = [
        cast(QuestionChange, {name: value for name, value in change.items() if name != "void"})
        for change in changes
    ]

    def describe(connection: CourseConnection) -> None:
        # A question that answers brought does not become an author's by being voided or restored.
        brought = {
            n for n, row in question_rows.read(connection, wanted).items() if row.from_answers
        }
        said = [each for each in others if len(each) > 1 or each["question_id"] not in brought]
        questions.upsert(connection, said)

    def with_voiding(connection: CourseConnection) -> None:
        describe(connection)
        set_void(connection, _differing(connection, wanted), by)

    if wanted and database.read(_differing, wanted):
        database.write_alone(with_voiding)
    else:
        database.write(describe)


def _differing(connection: CourseConnection, wanted: Mapping[str, bool]) -> dict[str, bool]:
    void = {name for name, row in question_rows.read(connection, wanted).items() if row.void}
    return {name: value for name, value in wanted.items() if value != (name in void)}


def set_void(connection: CourseConnection, wanted: Mapping[str, bool], by: str) -> None:
    """For questions that it changes. In `write_alone`, unless this transaction added them."""
    locked = LockedQuestions(connection, wanted)
    locked.save({name: row._replace(void=wanted[name]) for name, row in locked.rows.items()})
    affected: set[int] = set()
    for void in set(wanted.values()):
        names = sorted(name for name in wanted if wanted[name] == void)
        answered = [(name,) for name in names if locked.rows[name].answered]
        marked = _mark(connection, answered, mark=void or None).scalars().all() if answered else []
        affected.update(marked)
        action: audit.Action = "questions_voided" if void else "questions_restored"
        audit.note(connection, by, action, question_ids=names, answers=len(marked))
    if affected:
        amendments.recount(connection, affected)
        estimates.outdate(connection)
