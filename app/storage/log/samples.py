"""Bounded samples of the log, whatever its size."""

from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter

from sqlalchemy import Executable, bindparam, func, literal, select

from app.answers.head import Head
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.log import histories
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


def at_random(
    connection: CourseConnection, answers: int, wanted: Callable[[str], bool] = lambda _: True
) -> list[Head]:
    """Surrogates are random, so the first of them are a fair sample."""
    rows = connection.execute(_HEADS.order_by(_l.surrogate).limit(_MAX_LEARNERS))
    return up_to(answers, (Head(*row[:-1]) for row in rows if wanted(row.learner_id)))


@BulkStatement
def _select_lateness(bulk: Bulk) -> Executable:
    came_live = _i.extras_digest.is_not(None)
    given_later = func.coalesce(_i.answered_at > bindparam("moment"), came_live)
    time = func.coalesce(_i.answered_at, _i.received_at)
    return histories.in_order(bulk, _i.received_at > bindparam("moment"), given_later, time)


def lateness(
    connection: CourseConnection, heads: Iterable[Head], moment: int
) -> Sequence[Sequence[int]]:
    """For each answer, by surrogate and in order: was it received, and given, after the moment?

    One without a time counts as given later if it came live, and not if it came in a file.
    The third column is its time, or else that of its arrival.
    """
    return _select_lateness(connection, ((head.surrogate,) for head in heads), moment=moment).all()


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
