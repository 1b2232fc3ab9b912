"""The catalogue as a calibration reads it."""

from collections.abc import Iterable

from sqlalchemy import Executable, select

from app.answers import tags
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.schema import in_course, questions
from models.mastery.belief import logit
from models.mastery.fit import Item

_q = questions.c
_ITEMS = select(_q.question_id, _q.skills, _q.prior_difficulty, _q.options).where(
    in_course(questions), ~_q.void
)
_DESCRIBED = _ITEMS.where(_q.prior_difficulty.is_not(None) | _q.options.is_not(None))


@BulkStatement
def _select_named(bulk: Bulk) -> Executable:
    return _ITEMS.where(_q.question_id.in_(bulk.rows(_q.question_id)))


def described_or_named(
    connection: CourseConnection, question_ids: Iterable[str]
) -> dict[str, Item]:
    """Those with a difficulty or options, and the named ones, in order of id."""
    named = _select_named(connection, zip(sorted(question_ids))).all()
    rows = [*connection.execute(_DESCRIBED).all(), *named]
    found = {
        name: Item(tags.decode(skills), None if failing is None else logit(failing), options)
        for name, skills, failing, options in rows
    }
    return {name: found[name] for name in sorted(found)}
