"""The answers that stand, void or not, with all that was sent with them, to list and to export."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Executable, Row, select, tuple_

from app.answers.head import Head
from app.storage.catalogue.questions import get as get_question
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.log import histories
from app.storage.log.learners import HEADS
from app.storage.schema import STANDS, group_members, in_course, interactions, learners, questions

_i, _l, _q = interactions.c, learners.c, questions.c
_LEARNERS_AT_ONCE = 5000


class Listed(NamedTuple):
    event_id: str
    question_id: str
    correct: bool
    first_correct: bool | None
    answered_at: int | None
    received_at: int
    skills: str
    metadata: str | None
    score: float | None
    duration_seconds: float | None
    hints: int | None
    void: bool | None
    order_key: int
    arrival: int

    @property
    def regraded(self) -> bool:
        return self.first_correct not in (None, self.correct)


def page(
    connection: CourseConnection,
    learner_id: str,
    limit: int,
    after: tuple[int, int] | None = None,
    *,
    newest_first: bool = False,
) -> list[Listed]:
    """One learner's answers. `after` is the order key and arrival of the last one seen."""
    order = (_i.order_key, _i.arrival)
    query = (
        select(*(_i[name] for name in Listed._fields))
        .join_from(learners, interactions, _i.learner == _l.surrogate)
        .where(in_course(learners, interactions), _l.learner_id == learner_id, STANDS)
        .order_by(*(column.desc() if newest_first else column for column in order))
        .limit(limit)
    )
    if after:
        query = query.where(tuple_(*order) < after if newest_first else tuple_(*order) > after)
    return [Listed(*row) for row in connection.execute(query)]


def of_question(
    connection: CourseConnection,
    question_id: str,
    groups: Collection[str] | None,
    limit: int,
    after: tuple[int, int, int] | None = None,
) -> list[tuple[int, str, Listed]]:
    """With each learner's surrogate and id. `after` is a surrogate, an order key and an arrival.

    They come in the order of the log's key, so all the pages together read the log once.
    """
    if not get_question(connection, question_id).answered:
        return []
    order = (_i.learner, _i.order_key, _i.arrival)
    name = select(_l.learner_id).where(in_course(learners), _l.surrogate == _i.learner)
    query = (
        select(_i.learner, name.scalar_subquery(), *(_i[field] for field in Listed._fields))
        .where(in_course(interactions), _i.question_id == question_id, STANDS)
        .order_by(*order)
        .limit(limit)
    )
    if groups is not None:
        members = select(group_members.c.learner_id).where(
            in_course(group_members), group_members.c.group_id.in_(groups)
        )
        theirs = select(_l.surrogate).where(in_course(learners), _l.learner_id.in_(members))
        query = query.where(_i.learner.in_(theirs))
    if after:
        query = query.where(tuple_(*order) > after)
    return [(row[0], row[1], Listed(*row[2:])) for row in connection.execute(query)]


@BulkStatement
def _select_whole(bulk: Bulk) -> Executable:
    answer = (_i.question_id, _i.correct, _q.skills, _i.answered_at, _i.event_id, _i.metadata)
    return (
        select(_l.learner_id, *answer, _i.skills.label("frozen_skills"))
        .add_columns(_i.score, _i.duration_seconds, _i.hints, _i.void)
        .join_from(learners, interactions, _i.learner == _l.surrogate)
        .join(questions, _q.question_id == _i.question_id)
        .where(in_course(learners, interactions, questions))
        .where(_l.surrogate.in_(bulk.rows(_l.surrogate)), STANDS)
        .order_by(_l.learner_id, _i.order_key, _i.arrival)
    )


def whole_log(connection: CourseConnection) -> Iterator[Sequence[Row[*tuple[Any, ...]]]]:
    """The log in batches of learners, in order of id. Run it in a snapshot."""
    query = HEADS.add_columns(_l.learner_id).order_by(_l.learner_id).limit(_LEARNERS_AT_ONCE)
    last = ""
    while some := connection.execute(query.where(_l.learner_id > last)).all():
        last = some[-1].learner_id
        for heads in histories.chunks(Head(*row[:-1]) for row in some):
            yield _select_whole(connection, ((head.surrogate,) for head in heads)).all()
