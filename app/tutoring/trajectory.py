"""Mastery over a learner's history."""

from collections.abc import Sequence
from typing import NamedTuple

from app.tutoring.learner import Learner
from app.tutoring.mastery import mastery, rounded


class Point(NamedTuple):
    interactions: int
    time: float | None
    mastery: list[float]  # by skill


def trajectory(learner: Learner, skills: Sequence[str], most: int, at: float | None) -> list[Point]:
    """After each answer, or after `most` that are evenly spaced and end with the last.

    With `at`, one more point follows for that moment.
    """
    model, catalogue, history = learner.model, learner.catalogue, learner.history
    size = min(len(history), most)
    counts = [-(-nth * len(history) // size) for nth in range(1, size + 1)]
    levels = mastery(model, catalogue, learner.states_after(counts), skills)
    points = [
        Point(count, history[count - 1].time, rounded(row))
        for count, row in zip(counts, levels, strict=True)
    ]
    if at is not None:
        points.append(Point(len(history), at, [s.mastery for s in learner.skills(skills, at)]))
    return points
