"""Calibrations for mastery: one after every refit, and one when new answers have outgrown it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from datetime import datetime, timedelta
from statistics import fmean
from typing import NamedTuple

from app.answers.clock import to_micros
from app.answers.head import START, Head
from app.storage.catalogue import items, questions
from app.storage.connection.course import CourseConnection, CourseDatabase
from app.storage.connection.database import shared_now
from app.storage.control import calibrations
from app.storage.log import attempts, histories, samples
from models.mastery import fit
from models.mastery.attempt import Attempt
from models.mastery.calibration import Calibration
from models.mastery.record import MasteryRecord
from tutoring.catalogue import Catalogue
from tutoring.entries import StoredQuestion

# How many answers are read at most, of the learners who answered last.
_FITTED_ANSWERS, _COMPARED_ANSWERS = 1_000_000, 50_000
# A new calibration matters if it moves some skill's mastery this far, on average.
_MATTERS = 0.02
# Fitting a calibration, and rebuilding mastery under it, take time in proportion to the course.
# So does the pause between two checks, which keeps both to a small share of a core.
_PAUSE_A_ROW = timedelta(milliseconds=2)
_LEAST_PAUSE, _MOST_PAUSE = timedelta(seconds=5), timedelta(minutes=5)


class _Fitted(NamedTuple):
    calibration: Calibration
    began: datetime
    pause: timedelta


def calibrate(
    database: CourseDatabase,
    between_parts: Callable[[], None] = lambda: None,
    only_if: Callable[[CourseConnection], bool] = lambda _: True,
) -> None:
    """Publish the calibration of the log as it is now, if `only_if` holds in that transaction."""
    new = _fit(database, between_parts)
    content = bytes(new.calibration)
    database.write(lambda c: calibrations.publish(c, content) if only_if(c) else None)
    database.write(calibrations.end_check, new.began, new.pause)


def follow_answers(
    database: CourseDatabase, between_parts: Callable[[], None] = lambda: None
) -> None:
    """`calibrate` a course of `courses.due_for_calibration`, if that matters to its learners."""
    if not database.write(calibrations.begin_check):
        return
    old = database.read(calibrations.read)
    new = _fit(database, between_parts)
    if _largest_move(database, old, new.calibration) >= _MATTERS:
        # A refit that has published meanwhile may know of a correction that this does not.
        database.write(calibrations.publish, bytes(new.calibration), old.number)
    database.write(calibrations.end_check, new.began, new.pause)


def _fit(database: CourseDatabase, between_parts: Callable[[], None]) -> _Fitted:
    began = database.shared.read(shared_now)
    heads = database.read(samples.latest, 0, _FITTED_ANSWERS).values()
    # A question that nothing is known of would only blur its skills' figures.
    known = set[str]().union(*(database.read(attempts.asked, h) for h in histories.chunks(heads)))
    described = database.read(items.described_or_named, known)
    calibration = fit.calibrate(_histories(database, heads, between_parts), described)
    pause = _PAUSE_A_ROW * (len(described) + sum(head.interactions for head in heads))
    return _Fitted(calibration, began, min(max(pause, _LEAST_PAUSE), _MOST_PAUSE))


def _histories(
    database: CourseDatabase,
    heads: Collection[Head],
    between_parts: Callable[[], None] = lambda: None,
) -> Iterator[list[Attempt]]:
    for some in histories.chunks(heads):
        between_parts()
        tails = database.read(attempts.tails, {head.surrogate: START for head in some})
        yield from ([attempt for _, attempt in tail] for tail in tails.values() if tail)


def _largest_move(database: CourseDatabase, old: calibrations.Stored, new: Calibration) -> float:
    """Of any skill's mastery, on average over the learners who answered since the last check."""
    heads = database.read(samples.latest, to_micros(old.checked_at), _COMPARED_ANSWERS)
    logs = list(_histories(database, heads.values()))
    asked = {attempt.question_id for log in logs for attempt in log}
    tagged = database.read(questions.skills_of, asked).items()
    catalogue = Catalogue(StoredQuestion(n, *each, None, False) for n, each in enumerate(tagged))
    newcomers = MasteryRecord.empty(old.calibration), MasteryRecord.empty(new)
    moves = defaultdict(list)
    for log in logs:
        before, after = (each.after(log, catalogue) for each in newcomers)
        for name in before.practised:
            move = after.skill(name, catalogue).mastery - before.skill(name, catalogue).mastery
            moves[name].append(abs(move))
    return max(map(fmean, moves.values()), default=0)
