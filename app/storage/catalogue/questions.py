"""The question catalogue."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

from sqlalchemy import Executable, null, or_, select

from app.answers import tags
from app.answers.tags import Skills
from app.errors import NotFoundError
from app.storage.catalogue import question_rows, retagging
from app.storage.catalogue.question_rows import LockedQuestions, QuestionRow
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.schema import in_course, question_skills, questions
from models.mastery.attempt import UNTAGGED
from tutoring.entries import StoredQuestion

_q, _index = questions.c, question_skills.c
_ROWS_AT_ONCE = 10_000

Status = Literal["retired", "void"]


class QuestionChange(TypedDict):
    """What is left out stays as it is."""

    question_id: str
    skills: NotRequired[Skills]
    text: NotRequired[str | None]
    retired: NotRequired[bool]
    options: NotRequired[int | None]
    prior_difficulty: NotRequired[float | None]


HAS_NO_SKILL = _q.skills == tags.encode(())
_TAGGED = select(_index.question).where(in_course(question_skills))
_WITH_TEXT = select(*(_q[name] for name in StoredQuestion._fields)).where(in_course(questions))
_WITHOUT_TEXT = select(
    *(null() if name == "text" else _q[name] for name in StoredQuestion._fields)
).where(in_course(questions))


@BulkStatement
def _select_skills(bulk: Bulk) -> Executable:
    return select(_q.question_id, _q.skills).where(
        in_course(questions), _q.question_id.in_(bulk.rows(_q.question_id))
    )


@BulkStatement
def _select_texts(bulk: Bulk) -> Executable:
    return select(_q.question_id, _q.text).where(
        in_course(questions), _q.question_id.in_(bulk.rows(_q.question_id))
    )


@BulkStatement
def _select_at(bulk: Bulk) -> Executable:
    return _WITHOUT_TEXT.where(_q.position.in_(bulk.rows(_q.position)))


@BulkStatement
def _select_unknown_skill(bulk: Bulk) -> Executable:
    named = bulk.rows(_index.skill).subquery()
    first = _TAGGED.where(_index.skill == named.c.skill).limit(1).scalar_subquery()
    return select(named.c.skill).where(first.is_(None)).limit(1)


def skills_of(connection: CourseConnection, question_ids: Iterable[str]) -> dict[str, Skills]:
    """The tags of those questions that the catalogue has."""
    rows = _select_skills(connection, zip(question_ids)).all()
    return {question_id: tags.decode(skills) for question_id, skills in rows}


def texts_of(connection: CourseConnection, question_ids: Collection[str]) -> dict[str, str | None]:
    return {row[0]: row[1] for row in _select_texts(connection, zip(question_ids)).all()}


def first_answered(connection: CourseConnection) -> str | None:
    query = select(_q.question_id).where(in_course(questions), _q.answered)
    first: str | None = connection.scalar(query.order_by(_q.position).limit(1))
    return first


def get(connection: CourseConnection, question_id: str) -> QuestionRow:
    if (row := question_rows.read(connection, [question_id]).get(question_id)) is None:
        raise NotFoundError("unknown_question", "There is no such question.", "question_id")
    return row


def brought_by_answers(connection: CourseConnection) -> list[str]:
    """Those that no author or bundle has described."""
    query = select(_q.question_id).where(in_course(questions), _q.from_answers, _q.answered)
    return list(connection.scalars(query))


def check_skills(
    connection: CourseConnection, skills: Collection[str], field: str = "skill"
) -> None:
    """Refuse a skill that no question has, retired or not."""
    if UNTAGGED in skills and connection.scalar(_WITHOUT_TEXT.where(HAS_NO_SKILL).limit(1)):
        skills = set(skills) - {UNTAGGED}
    if skills and (unknown := _select_unknown_skill(connection, zip(skills)).scalar()):
        detail = f"{field}: No question in the catalogue has the skill {unknown!r}."
        raise NotFoundError("unknown_skill", detail, field)


def upsert(connection: CourseConnection, changes: Sequence[QuestionChange]) -> None:
    named = {change["question_id"] for change in changes}
    stored = question_rows.read(connection, named)
    if len(stored) < len(named) or _after(changes, stored) != stored:
        locked = LockedQuestions(connection, named)
        retagging.save(connection, locked, _after(changes, locked.rows))


def _after(
    changes: Iterable[QuestionChange], before: Mapping[str, QuestionRow]
) -> dict[str, QuestionRow]:
    after = dict(before)
    for change in changes:
        row = after[change["question_id"]]
        borrowed = row.borrowed if row.borrowed == "tags" and "skills" not in change else None
        # Retiring a question does not make it an author's.
        brought = row.from_answers and change.keys() == {"question_id", "retired"}
        after[row.question_id] = row._replace(**change, borrowed=borrowed, from_answers=brought)
    return after


def missing_or_untagged(offered: Mapping[str, Skills], stored: Mapping[str, Skills]) -> list[str]:
    """The questions that `fill` would add, tag or mark as answered."""
    return [
        question_id
        for question_id, skills in offered.items()
        if question_id not in stored or (skills and not stored[question_id])
    ]


def fill(
    connection: CourseConnection,
    offered: Mapping[str, Skills],
    stored: dict[str, Skills] | None = None,
    *,
    mark: bool = True,
) -> dict[str, Skills]:
    """Before answers are stored: add their questions, tag the untagged, and mark all as answered.

    Gives the tags of each. `stored` has the tags of those already marked, if that is at hand.
    Only the transaction that stores the answers may `mark`: a marked question that has none is
    taken to have lost them.
    """
    if stored is None:
        rows = question_rows.read(connection, offered)
        stored = {name: row.skills for name, row in rows.items() if row.answered}
    if gaps := missing_or_untagged(offered, stored):
        locked = LockedQuestions(connection, gaps)
        after = {
            name: row._replace(
                skills=row.skills or offered[name],
                answered=row.answered or mark,
                from_answers=row.from_answers or row.position in locked.created,
                borrowed=row.borrowed if row.borrowed == "tags" else None,
            )
            for name, row in locked.rows.items()
        }
        locked.save(after)
        stored.update((name, row.skills) for name, row in after.items())
    return stored


@BulkStatement
def _select_irregular(bulk: Bulk) -> Executable:
    named = bulk.rows(_q.question_id).subquery()
    same = in_course(questions) & (_q.question_id == named.c.question_id)
    return (
        select(named.c.question_id, _q.void)
        .outerjoin_from(named, questions, same)
        .where(_q.answered.is_not(True) | _q.void)
    )


def unmarked_or_void(
    connection: CourseConnection, question_ids: Iterable[str]
) -> dict[str, bool | None]:
    """Those not marked as answered, or void. Gives whether each is void, or None if missing."""
    return {row[0]: row[1] for row in _select_irregular(connection, zip(question_ids))}


def page(
    connection: CourseConnection,
    skills: Sequence[str] = (),
    after: int = 0,
    limit: int | None = None,
    *,
    with_text: bool = True,
    statuses: Collection[Status] = (),
    question_ids: Collection[str] = (),
) -> list[StoredQuestion]:
    """By position, which rises as they are added. A filter keeps those with any of its values."""
    query = _WITH_TEXT if with_text else _WITHOUT_TEXT
    if question_ids:
        query = query.where(_q.question_id.in_(question_ids))
    if statuses:
        query = query.where(or_(*(_q[status] for status in statuses)))
    query = query.where(_q.position > after).order_by(_q.position).limit(limit)
    if not after:
        check_skills(connection, skills)
    if skills:
        tagged = _TAGGED.where(_index.skill.in_(skills), _index.question > after)
        tagged = tagged.distinct().order_by(_index.question)
        wanted = _q.position.in_(tagged if statuses or question_ids else tagged.limit(limit))
        query = query.where(wanted | HAS_NO_SKILL if UNTAGGED in skills else wanted)
    return [_stored(*row) for row in connection.execute(query).all()]


def all_without_text(connection: CourseConnection) -> Iterator[StoredQuestion]:
    """Run it in a snapshot. It reads in batches, to bound memory."""
    query, last = _WITHOUT_TEXT.order_by(_q.position).limit(_ROWS_AT_ONCE), 0
    while rows := connection.execute(query.where(_q.position > last)).all():
        yield from (_stored(*row) for row in rows)
        last = rows[-1].position


def at_without_text(connection: CourseConnection, positions: Iterable[int]) -> list[StoredQuestion]:
    return [_stored(*row) for row in _select_at(connection, zip(positions)).all()]


def _stored(position: int, question_id: str, skills: str, *rest: Any) -> StoredQuestion:
    return StoredQuestion(position, question_id, tags.decode(skills), *rest)
