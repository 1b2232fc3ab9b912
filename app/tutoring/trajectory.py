"""Mastery over a learner's history."""

from collections.abc import Sequence
from typing import NamedTuple

from models.mastery.attempt import Attempt
from models.mastery.calibration import Calibration
from models.mastery.record import MasteryRecord, Syllabus


class Point(NamedTuple):
    interactions: int
    time: float | None
    mastery: list[float]  # by skill


def trajectory(
    history: Sequence[Attempt],
    syllabus: Syllabus,
    calibration: Calibration,
    skills: Sequence[str],
    most: int,
    at: float | None,
) -> list[Point]:
    """After each answer, or after `most` that are evenly spaced and end with the last.

    With `at`, one more point follows for that moment.
    """
    record, points = MasteryRecord.empty(calibration), []

    def point(time: float | None, faded_to: float | None) -> Point:
        levels = record.skills(skills, syllabus, faded_to)
        return Point(record.answers, time, [each.mastery for each in levels])

    size = min(len(history), most)
    for nth in range(1, size + 1):
        count = -(-nth * len(history) // size)
        record, last = record.after(history[record.answers : count], syllabus), history[count - 1]
        points.append(point(last.time if last.timed else None, None))
    return points if at is None else [*points, point(at, at)]
