"""The learners that a report is about, and their results. `only` names groups, or is None."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Executable, Integer, bindparam, cast, func, select

from app.answers.head import Head
from app.storage.catalogue.questions import HAS_NO_SKILL
from app.storage.connection.bulk import Bulk, BulkStatement, one_of
from app.storage.connection.course import CourseConnection
from app.storage.log import histories, samples
from app.storage.log.learners import HEADS
from app.storage.schema import (
    COUNTS,
    group_members,
    in_course,
    interactions,
    learners,
    question_skills,
    questions,
)
from models.mastery.attempt import UNTAGGED

_i, _l, _m, _q, _index = (
    table.c for table in (interactions, learners, group_members, questions, question_skills)
)
_EVERYONE = select(_l.learner_id).where(in_course(learners))
_MEMBERS = select(_m.learner_id).where(in_course(group_members))


class Cohort(NamedTuple):
    learner_ids: list[str]
    size: int  # with those that the limit left out


class Sample(NamedTuple):
    heads: list[Head]
    size: int  # of all who have answered


class Result(NamedTuple):
    learner: int
    question_id: str
    correct: bool
    duration_seconds: float | None


def latest(connection: CourseConnection, only: Collection[str] | None, limit: int | None) -> Cohort:
    """Those who answered last come first, and members who have not answered last."""
    if only is None:
        names = _EVERYONE
        ordered = names.order_by(_l.last_received_at.desc(), _l.learner_id)
    else:
        members = _MEMBERS.where(_m.group_id.in_(only)).distinct().subquery()
        names = select(members)
        own = select(_l.last_received_at).where(
            in_course(learners), _l.learner_id == members.c.learner_id
        )
        ordered = names.order_by(own.scalar_subquery().desc().nulls_last(), members.c.learner_id)
    found = list(connection.scalars(ordered.limit(limit)))
    return Cohort(found, _count(connection, names) if len(found) == limit else len(found))


def at_random(
    connection: CourseConnection, only: Collection[str] | None, limit: int, answers: int
) -> Sample:
    """Up to `limit` learners with about so many answers. Surrogates are random."""
    query = HEADS.where(_l.interactions > 0)
    if only is not None:
        query = query.where(_l.learner_id.in_(_MEMBERS.where(_m.group_id.in_(only))))
    heads = [Head(*row) for row in connection.execute(query.order_by(_l.surrogate).limit(limit))]
    size = _count(connection, query) if len(heads) == limit else len(heads)
    return Sample(samples.up_to(answers, heads), size)


def _count(connection: CourseConnection, query: Any) -> int:
    return int(connection.scalar(select(func.count()).select_from(query.subquery())))


def _select_results(bulk: Bulk) -> Any:
    return histories.in_order(bulk, *(_i[name] for name in Result._fields))


_select_all = BulkStatement(_select_results)


@BulkStatement
def _select_on_question(bulk: Bulk) -> Any:
    return _select_results(bulk).where(_i.question_id == bindparam("name"))


@BulkStatement
def _select_on_skill(bulk: Bulk) -> Any:
    named = select(_q.question_id).where(in_course(questions), _q.position == _index.question)
    ids = select(named.scalar_subquery()).where(
        in_course(question_skills), _index.skill == bindparam("name")
    )
    return _select_results(bulk).where(one_of(_i.question_id, ids))


@BulkStatement
def _select_on_untagged(bulk: Bulk) -> Any:
    own = select(HAS_NO_SKILL).where(in_course(questions), _q.question_id == _i.question_id)
    return _select_results(bulk).where(own.scalar_subquery().is_(True))


@BulkStatement
def _select_totals(bulk: Bulk) -> Executable:
    return (
        select(_i.learner, func.sum(cast(_i.correct, Integer)), func.count(_i.correct))
        .where(in_course(interactions), _i.learner.in_(bulk.rows(_i.learner)), COUNTS)
        .group_by(_i.learner)
    )


def results(connection: CourseConnection, heads: Iterable[Head]) -> Iterator[Result]:
    """Each learner's together and in order."""
    for chunk in histories.chunks(heads):
        yield from map(Result._make, _select_all(connection, _surrogates(chunk)).all())


def on_question(connection: CourseConnection, heads: Sequence[Head], name: str) -> list[Result]:
    return list(map(Result._make, _select_on_question(connection, _surrogates(heads), name=name)))


def on_skill(connection: CourseConnection, heads: Sequence[Head], name: str) -> list[Result]:
    """Under today's tags."""
    on = _select_on_untagged if name == UNTAGGED else _select_on_skill
    return list(map(Result._make, on(connection, _surrogates(heads), name=name)))


def totals(connection: CourseConnection, heads: Sequence[Head]) -> dict[int, tuple[int, int]]:
    """By surrogate, the right answers and all answers."""
    return {row[0]: (row[1], row[2]) for row in _select_totals(connection, _surrogates(heads))}


def _surrogates(heads: Iterable[Head]) -> Iterator[tuple[int]]:
    return ((head.surrogate,) for head in heads)
