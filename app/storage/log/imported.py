"""The stored answers as an import compares them."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Executable, case, func, select, update

from app.answers.answer import FILE_PREFIX, file_source
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.imports.holders import NO_IMPORT, holder_numbers
from app.storage.schema import in_course, interactions, learners, questions

_i, _l, _q = interactions.c, learners.c, questions.c


# An import's number or, for a file that an earlier release stored, the start of its rows' ids.
File = int | str


class StoredAnswer(NamedTuple):
    event_id: str
    digest: int
    question_id: str
    correct: bool | None  # None if withdrawn
    answered_at: int | None
    received_at: int
    order_key: int
    first_correct: bool | None
    first_score: float | None
    extras_digest: int | None
    score: float | None
    imports: str | None
    replaced: str | None

    @property
    def from_file(self) -> bool:
        return self.extras_digest is None

    def results(self) -> tuple[bool | None, ...]:
        """The results that a duplicate row may have: any, after an amendment over HTTP."""
        return (self.correct,) if self.first_correct is None else (False, True)

    def extended_a_file(self) -> bool:
        return self.event_id.endswith("+") and file_source(self.event_id) is not None

    def files(self) -> tuple[File, ...]:
        """Those that brought or repeated it."""
        return _files(self.imports, self.event_id if self.answered_at is None else "")


def _files(imports: str | None, untimed_id: str) -> tuple[File, ...]:
    numbers = holder_numbers(imports)
    if numbers[0] != NO_IMPORT:
        return numbers
    source = file_source(untimed_id)
    return (source, *numbers[1:]) if source else numbers[1:]


@BulkStatement
def _select(bulk: Bulk) -> Executable:
    return (
        select(_l.learner_id, *(_i[name] for name in StoredAnswer._fields))
        .join_from(learners, interactions, _i.learner == _l.surrogate)
        .where(in_course(learners, interactions), _l.learner_id.in_(bulk.rows(_l.learner_id)))
        .order_by(_i.arrival)
    )


@BulkStatement
def _select_known(bulk: Bulk) -> Executable:
    return select(_l.learner_id).where(
        in_course(learners), _l.learner_id.in_(bulk.rows(_l.learner_id))
    )


@BulkStatement
def _add_texts(bulk: Bulk) -> Executable:
    given = bulk.rows(_q.question_id, _q.text).subquery()
    untold = (_q.question_id == given.c.question_id) & _q.text.is_(None)
    return update(questions).where(in_course(questions), untold).values(text=given.c.text)


def known_learners(connection: CourseConnection, learner_ids: Iterable[str]) -> list[str]:
    return [row[0] for row in _select_known(connection, zip(learner_ids)).all()]


def fill_texts(connection: CourseConnection, texts: Iterable[tuple[str, str]]) -> None:
    """Give a text to those of the catalogue's questions that have none."""
    _add_texts(connection, texts)


def answers_of(
    connection: CourseConnection, learner_ids: Iterable[str]
) -> dict[str, list[StoredAnswer]]:
    """The answers of each learner who has any, in order of arrival."""
    found: dict[str, list[StoredAnswer]] = {}
    for row in _select(connection, zip(learner_ids)).all():
        found.setdefault(row[0], []).append(StoredAnswer._make(row[1:]))
    return found


def file_sizes(connection: CourseConnection) -> Counter[File]:
    """How many answers each file has in the log. Reads the whole log."""
    # An id that ends in + is from a file that extended another, which is stored only in part.
    made = _i.answered_at.is_(None) & _i.event_id.like(f"{FILE_PREFIX}%") & ~_i.event_id.like("%+")
    source = case((made, func.substr(_i.event_id, 1, len(FILE_PREFIX) + 16))).label("source")
    rows = select(_i.imports, source, _i.event_id).where(in_course(interactions)).subquery()
    kinds = rows.c.imports, rows.c.source
    sizes: Counter[File] = Counter()
    query = select(*kinds, func.min(rows.c.event_id), func.count()).group_by(*kinds)
    for imports, prefix, event_id, answers in connection.execute(query):
        sizes.update(dict.fromkeys(_files(imports, event_id if prefix else ""), answers))
    return sizes
