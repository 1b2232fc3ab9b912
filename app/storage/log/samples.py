"""Bounded samples of the log, whatever its size."""

from collections.abc import Iterable
from operator import itemgetter

from sqlalchemy import func, literal, select

from app.answers.head import Head
from app.storage.connection.course import CourseConnection
from app.storage.log.learners import HEADS
from app.storage.schema import in_course, interactions, learners

_i, _l = interactions.c, learners.c
_HEADS = HEADS.add_columns(_l.learner_id).where(_l.interactions > 0)
_MAX_LEARNERS = 50_000


def latest(connection: CourseConnection, since: int, answers: int) -> dict[str, Head]:
    """The learners who answered last, and after `since`, up to about this many answers."""
    query = _HEADS.where(_l.last_received_at > since).order_by(_l.last_received_at.desc())
    rows = connection.execute(query.order_by(_l.learner_id).limit(_MAX_LEARNERS))
    names = {Head(*row[:-1]): row.learner_id for row in rows}
    taken = set(up_to(answers, names))
    return {name: head for head, name in sorted(names.items(), key=itemgetter(1)) if head in taken}


def some_learners(connection: CourseConnection, count: int) -> dict[str, int]:
    """Any that have answers, with how many."""
    return {row.learner_id: row.interactions for row in connection.execute(_HEADS.limit(count))}


def count_answers(connection: CourseConnection) -> int:
    return int(connection.scalar(select(func.sum(_l.interactions)).where(in_course(learners))) or 0)


def count_received(connection: CourseConnection, since: int, at_most: int) -> int:
    new = (
        select(literal(1))
        .join_from(learners, interactions, _i.learner == _l.surrogate)
        .where(
            in_course(learners, interactions), _l.last_received_at > since, _i.received_at > since
        )
        .limit(at_most)
    )
    count: int = connection.execute(select(func.count()).select_from(new.subquery())).scalar_one()
    return count


def up_to(answers: int, heads: Iterable[Head]) -> list[Head]:
    """Learners up to about this many answers, returned in order of surrogate."""
    taken = []
    for head in list(heads):
        if answers <= 0:
            break
        taken.append(head)
        answers -= head.interactions
    return sorted(taken)
