"""A skill's learning curve and a question's difficulty, from each learner's first attempts."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from app.storage.connection.course import CourseConnection
from app.storage.log import cohorts
from app.storage.log.cohorts import Result
from models.mastery.belief import DEVIATIONS_IN_90_PERCENT, logit

MAX_LEARNERS, _MAX_ANSWERS = 2000, 300_000
MAX_OPPORTUNITIES = 30
# Of a difficulty before any answer, on the logit.
_PRIOR_VARIANCE = 4.0
# A learner's success rate is drawn to the cohort's, as if by this many more answers.
_PRIOR_ANSWERS = 4
_GRID = np.linspace(-8, 8, 801)


class Rate(NamedTuple):
    attempts: int
    right: int
    success_rate: float
    low: float
    high: float


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


class SkillFigures(NamedTuple):
    learners: int
    counted: int
    curve: list[Rate]  # by opportunity
    questions: dict[str, Rate]  # the hardest first


class QuestionFigures(NamedTuple):
    learners: int
    counted: int
    rate: Rate | None
    difficulty: Estimate | None
    timed: int
    seconds: Estimate | None  # the median and the quartiles


def of_skill(
    connection: CourseConnection, groups: Collection[str] | None, skill: str
) -> SkillFigures:
    """A learner's nth opportunity is their nth different question of the skill."""
    heads, size = cohorts.at_random(connection, groups, MAX_LEARNERS, _MAX_ANSWERS)
    places: dict[int, count[int]] = defaultdict(count)
    by_place, by_question = defaultdict(list), defaultdict(list)
    for learner, question_id, correct, _ in _first(cohorts.on_skill(connection, heads, skill)):
        by_place[next(places[learner])].append(correct)
        by_question[question_id].append(correct)
    curve = [rate(by_place[n]) for n in range(min(len(by_place), MAX_OPPORTUNITIES))]
    rates = [(name, rate(results)) for name, results in by_question.items()]
    # By the interval's middle, so that none right of 100 is harder than none of 2.
    rates.sort(key=lambda each: (each[1].low + each[1].high, each[0]))
    return SkillFigures(size, len(heads), curve, dict(rates))


def of_question(
    connection: CourseConnection, groups: Collection[str] | None, question_id: str
) -> QuestionFigures:
    heads, size = cohorts.at_random(connection, groups, MAX_LEARNERS, _MAX_ANSWERS)
    results = cohorts.on_question(connection, heads, question_id)
    if not (first := _first(results)):
        return QuestionFigures(size, len(heads), None, None, 0, None)
    abilities = _abilities(cohorts.totals(connection, heads), results)
    right = [each.correct for each in first]
    times = [each.duration_seconds for each in first if each.duration_seconds is not None]
    return QuestionFigures(
        size,
        len(heads),
        rate(right),
        difficulty(right, [abilities[each.learner] for each in first]),
        len(times),
        Estimate(*np.quantile(times, [0.5, 0.25, 0.75]).tolist()) if times else None,
    )


def rate(results: Sequence[bool]) -> Rate:
    """With Wilson's 90% interval."""
    size, right, z = len(results), sum(results), DEVIATIONS_IN_90_PERCENT
    middle = (right + z * z / 2) / (size + z * z)
    reach = z * math.sqrt(right * (size - right) / size + z * z / 4) / (size + z * z)
    ends = (round(abs(end), 6) for end in (middle - reach, middle + reach))
    return Rate(size, right, round(right / size, 6), *ends)


def difficulty(results: Sequence[bool], abilities: Sequence[float]) -> Estimate:
    """Under the Rasch model: the posterior's median and 90% interval, worked out on a grid."""
    signs = np.where(results, 1.0, -1.0)[:, None]
    margins = signs * (np.array(abilities)[:, None] - _GRID)  # (attempts, grid)
    log_density = -np.log1p(np.exp(-margins)).sum(0) - _GRID**2 / (2 * _PRIOR_VARIANCE)
    density = np.exp(log_density - log_density.max())
    below = (density.cumsum() - density / 2) / density.sum()
    return Estimate(*np.interp([0.5, 0.05, 0.95], below, _GRID).round(3).tolist())


def _abilities(totals: Mapping[int, tuple[int, int]], own: Sequence[Result]) -> dict[int, float]:
    """Each learner's logit of success on other questions, less the cohort's mean."""
    others = {learner: list(total) for learner, total in totals.items()}
    for result in own:
        others[result.learner][0] -= result.correct
        others[result.learner][1] -= 1
    all_right, all_answers = map(sum, zip(*others.values(), strict=True))
    usual = (all_right + 1) / (all_answers + 2)
    logits = {
        learner: logit((right + _PRIOR_ANSWERS * usual) / (answers + _PRIOR_ANSWERS))
        for learner, (right, answers) in others.items()
    }
    mean = sum(logits.values()) / len(logits)
    return {learner: value - mean for learner, value in logits.items()}


def _first(results: Sequence[Result]) -> list[Result]:
    first: dict[tuple[int, str], Result] = {}
    for result in results:
        first.setdefault((result.learner, result.question_id), result)
    return list(first.values())
