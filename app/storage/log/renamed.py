"""Held-out learners with answers from another id, which older bundles were trained on."""

from datetime import datetime

from sqlalchemy import delete, insert, select

from app.answers.head import LearnerRow
from app.storage.connection.course import CourseConnection
from app.storage.connection.database import shared_now
from app.storage.schema import THIS_COURSE, in_course, learners, renamed_learners
from training.data.holdout_rule import is_held_out

_l, _r = learners.c, renamed_learners.c


def since(connection: CourseConnection, moment: datetime | None = None) -> set[str]:
    """Those whom a bundle made at `moment` may have been trained on. Without it, all of them."""
    query = select(_l.learner_id).where(
        in_course(learners, renamed_learners), _r.surrogate == _l.surrogate
    )
    return set(connection.scalars(query.where(_r.renamed_at > moment) if moment else query))


def note(connection: CourseConnection, giver: LearnerRow, taker: LearnerRow) -> None:
    """When answers go from one learner to another. No bundle is judged on what it has seen."""
    if not is_held_out(taker.learner_id):
        return
    own = select(_r.surrogate).where(in_course(renamed_learners), _r.surrogate == giver.surrogate)
    if not is_held_out(giver.learner_id) or connection.scalar(own) is not None:
        forget(connection, taker.surrogate)
        row = {"surrogate": taker.surrogate, "renamed_at": shared_now(connection.shared)}
        connection.execute(insert(renamed_learners).values(course=THIS_COURSE, **row))


def forget(connection: CourseConnection, surrogate: int) -> None:
    own = in_course(renamed_learners), _r.surrogate == surrogate
    connection.execute(delete(renamed_learners).where(*own))
