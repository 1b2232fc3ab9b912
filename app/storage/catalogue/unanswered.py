"""Deleting questions that have no answers left. Void answers count here, and withdrawn ones do not.

A question's `answered` mark says only that it may have some, so the log decides.
"""

from collections.abc import Collection, Iterable

from sqlalchemy import Executable, select

from app.errors import ConflictError
from app.storage.catalogue import question_rows, questions
from app.storage.catalogue.question_rows import LockedQuestions
from app.storage.connection.bulk import Bulk, BulkStatement, one_of
from app.storage.connection.course import CourseConnection, CourseDatabase
from app.storage.control import audit
from app.storage.schema import STANDS, in_course, interactions

_i = interactions.c


@BulkStatement
def _select_answered(bulk: Bulk) -> Executable:
    named = one_of(_i.question_id, bulk.rows(_i.question_id))
    return select(_i.question_id).where(in_course(interactions), named, STANDS).distinct()


def remove(connection: CourseConnection, question_ids: Iterable[str]) -> list[str]:
    """In `write_alone`: delete those that have no answers, and give their ids."""
    stored = question_rows.read(connection, question_ids)
    marked = [name for name, row in stored.items() if row.answered]
    gone = sorted({*stored}.difference(marked).union(_without_answers(connection, marked)))
    LockedQuestions(connection, gone).save(dict.fromkeys(gone))
    return gone


def delete(database: CourseDatabase, question_id: str, by: str) -> None:
    """An answer that is being written comes before this, or adds the question again."""

    def delete_alone(connection: CourseConnection) -> bool:
        if removed := remove(connection, [question_id]):
            audit.note(connection, by, "question_deleted", question_id=question_id)
        else:
            questions.get(connection, question_id)  # Another call may have deleted it.
        return bool(removed)

    # A refusal holds up no write.
    marked = database.read(questions.get, question_id).answered
    in_use = marked and not database.read(_without_answers, [question_id])
    if in_use or not database.write_alone(delete_alone):
        detail = "This question has answers, so it cannot be deleted. Retire or void it instead."
        raise ConflictError("question_answered", detail, "question_id")


def sweep(database: CourseDatabase, even_if_marked: Collection[str] = ()) -> None:
    """Delete the questions that nothing but answers brought, once those answers are gone.

    A void or retired one stays, or its next answer would bring it back without that mark.
    """

    def unwanted(connection: CourseConnection) -> list[str]:
        rows = question_rows.read(connection, unused).items()
        marked = {n for n, row in rows if row.void or row.retired}.difference(even_if_marked)
        return [n for n, row in rows if row.from_answers and n not in marked]

    unused = database.read(_without_answers, database.read(questions.brought_by_answers))
    if database.read(unwanted):
        database.write_alone(lambda connection: remove(connection, unwanted(connection)))


def _without_answers(connection: CourseConnection, question_ids: Collection[str]) -> set[str]:
    """It reads the course's whole log, as an index by question would slow every write."""
    if not question_ids:
        return set()
    return {*question_ids}.difference(_select_answered(connection, zip(question_ids)).scalars())
