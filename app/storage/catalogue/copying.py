"""One course's questions and skills, copied into a new course."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, Executable, Table, false, insert, select, update

from app.storage.catalogue import priors
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection, CourseRef
from app.storage.control import estimates
from app.storage.schema import THIS_COURSE, in_course, question_skills, questions, skills

_q = questions.c
# The other columns say how the source's answers and imports came, and start afresh.
_AUTHORED = "position question_id skills text retired borrowed void options prior_difficulty"


@BulkStatement
def _set_difficulties(bulk: Bulk) -> Executable:
    given = bulk.rows(_q.question_id, _q.prior_difficulty).subquery()
    own = update(questions).where(in_course(questions), _q.question_id == given.c.question_id)
    return own.values(prior_difficulty=given.c.prior_difficulty)


def copy(connection: CourseConnection, source: CourseRef, learned: Mapping[str, float]) -> None:
    """Under the lock on the source's catalogue. `learned` difficulties replace its authors'."""

    def copy_rows(table: Table, names: list[str], **fixed: ColumnElement[Any]) -> None:
        columns = {**{name: table.c[name] for name in names}, **fixed, "course": THIS_COURSE}
        rows = select(*columns.values()).where(table.c.course == source.number)
        connection.execute(insert(table).from_select(list(columns), rows))

    copy_rows(questions, _AUTHORED.split(), answered=false())
    copy_rows(question_skills, question_skills.c.keys())
    copy_rows(skills, skills.c.keys())
    if learned:
        _set_difficulties(connection, learned.items())
    if given := priors.given(connection):
        priors.publish(connection, given)
    estimates.outdate(connection)
