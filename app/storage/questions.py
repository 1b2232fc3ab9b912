"""The question catalogue."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, NotRequired, TypedDict

from sqlalchemy import Connection, Executable, delete, false, insert, select, update

from app.randomness import random_bits
from app.storage import tags
from app.storage.bulk import Bulk, BulkStatement
from app.storage.schema import catalogue, question_skills, questions
from app.storage.tags import Skills

_q = questions.c


class QuestionChange(TypedDict):
    """What is left out stays as it is."""

    question_id: str
    skills: NotRequired[Skills]
    text: NotRequired[str | None]
    retired: NotRequired[bool]


class StoredQuestion(NamedTuple):
    position: int
    question_id: str
    skills: Skills
    text: str | None
    retired: bool


@BulkStatement
def _select_skills(bulk: Bulk) -> Executable:
    return select(_q.question_id, _q.skills).where(_q.question_id.in_(bulk.rows(_q.question_id)))


@BulkStatement
def _create_or_lock(bulk: Bulk) -> Executable:
    return (
        bulk.insert(questions)
        .from_select(["question_id", "retired"], bulk.rows(_q.question_id).add_columns(false()))
        .on_conflict_do_update(index_elements=[_q.question_id], set_={"retired": _q.retired})
        .returning(*_q)
    )


@BulkStatement
def _update(bulk: Bulk) -> Executable:
    given = bulk.rows(_q.position, _q.skills, _q.text, _q.retired).subquery()
    return (
        update(questions)
        .where(_q.position == given.c.position)
        .values(skills=given.c.skills, text=given.c.text, retired=given.c.retired)
    )


@BulkStatement
def _unindex(bulk: Bulk) -> Executable:
    return delete(question_skills).where(question_skills.c.question.in_(bulk.rows(_q.position)))


@BulkStatement
def _index(bulk: Bulk) -> Executable:
    return insert(question_skills).from_select(
        question_skills.c.keys(), bulk.rows(*question_skills.c)
    )


def skills_of(connection: Connection, question_ids: Iterable[str]) -> dict[str, Skills]:
    """The tags of those questions that the catalogue has."""
    rows = _select_skills(connection, zip(question_ids)).all()
    return {question_id: tags.decode(skills) for question_id, skills in rows}


def texts_of(connection: Connection, question_ids: Collection[str]) -> dict[str, str | None]:
    rows = connection.execute(
        select(_q.question_id, _q.text).where(_q.question_id.in_(question_ids))
    )
    return {row[0]: row[1] for row in rows}


def token(connection: Connection) -> int:
    """The same token means the same catalogue."""
    found: int = connection.execute(select(catalogue.c.token)).scalar_one()
    return found


def upsert(connection: Connection, changes: Sequence[QuestionChange]) -> None:
    before = _lock(connection, {change["question_id"] for change in changes})
    after = dict(before)
    for change in changes:
        after[change["question_id"]] = after[change["question_id"]]._replace(**change)
    _save(connection, before, after.values())


def wanting(offered: Mapping[str, Skills], stored: Mapping[str, Skills]) -> list[str]:
    """The questions that `fill` would add or tag."""
    return [
        question_id
        for question_id, skills in offered.items()
        if question_id not in stored or (skills and not stored[question_id])
    ]


def fill(
    connection: Connection, offered: Mapping[str, Skills], stored: dict[str, Skills] | None = None
) -> dict[str, Skills]:
    """Add the questions that are missing and tag those without tags. Gives the tags of each.

    `stored` is what `skills_of` gives for them, if that is at hand.
    """
    stored = skills_of(connection, offered) if stored is None else stored
    if gaps := wanting(offered, stored):
        before = _lock(connection, gaps)
        after = [
            question._replace(skills=question.skills or offered[question_id])
            for question_id, question in before.items()
        ]
        _save(connection, before, after)
        stored.update((question.question_id, question.skills) for question in after)
    return stored


def page(
    connection: Connection, skills: Sequence[str] = (), after: int = 0, limit: int | None = None
) -> list[StoredQuestion]:
    """By position, which rises as they are added; with `skills`, those with any of them."""
    query = select(questions).where(_q.position > after).order_by(_q.position).limit(limit)
    if skills:
        index = question_skills.c
        tagged = select(index.question).where(index.skill.in_(skills), index.question > after)
        query = query.where(_q.position.in_(tagged))
    return [_stored(*row) for row in connection.execute(query).all()]


def _stored(
    position: int, question_id: str, skills: str, text: str | None, retired: bool
) -> StoredQuestion:
    return StoredQuestion(position, question_id, tags.decode(skills), text, retired)


def _lock(connection: Connection, question_ids: Collection[str]) -> dict[str, StoredQuestion]:
    # Every writer locks in sorted order, so that none waits for another in a circle.
    rows = _create_or_lock(connection, zip(sorted(question_ids))).all()
    return {row.question_id: _stored(*row) for row in rows}


def _save(
    connection: Connection, before: Mapping[str, StoredQuestion], after: Iterable[StoredQuestion]
) -> None:
    changed = [new for new in after if new != before[new.question_id]]
    retagged = [new for new in changed if new.skills != before[new.question_id].skills]
    if changed:
        _update(
            connection, ((q.position, tags.encode(q.skills), q.text, q.retired) for q in changed)
        )
    if retagged:
        _unindex(connection, ((q.position,) for q in retagged))
        _index(connection, ((skill, q.position) for q in retagged for skill in q.skills))
    connection.execute(update(catalogue).values(token=random_bits(63)))
