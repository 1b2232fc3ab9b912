"""Which questions are hard, easy, or likely to be keyed wrongly, from first attempts."""

import time
from collections.abc import Collection, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.memory import BoundedCache
from app.storage.connection.course import CourseConnection, CourseDatabase
from app.storage.control import serving
from app.storage.log import cohorts, histories

SAMPLE_LEARNERS, SAMPLE_ANSWERS = 5000, 300_000
# Fewer attempts say nothing of a question, or of a learner's strength.
MIN_ATTEMPTS = 10
_MIN_OTHER_QUESTIONS = 3
# How many questions may be called rarely right by chance, on average.
_FALSE_ALARMS = 0.5
# Even guessing among ten choices does as well as this.
_LOWEST_FAIR_RATE = 0.1
# Before a course's own questions say more: the mean and variance of their log odds of success and
# of their discrimination, worth five questions, and one wrong key in fifty questions.
_PRIOR_MEAN, _PRIOR_VARIANCE = np.array([1, 0.3]), np.array([1, 0.15**2])
_PRIOR_QUESTIONS, _QUESTIONS_PER_WRONG_KEY = 5, 50
_EM_STEPS = 20
_QUICK_SECONDS, _KEPT_SECONDS = 0.25, 60
_MAX_KEPT_BYTES, _ITEM_BYTES = 16 << 20, 350


class Item(NamedTuple):
    question_id: str
    attempts: int
    success_rate: float
    # The correlation of success on it with the learner's strength on other questions.
    discrimination: float | None
    # Success among its learners who are stronger than their mean, and among the rest.
    stronger_rate: float | None
    weaker_rate: float | None
    # Nobody gets it right, or clearly fewer than by guessing.
    rarely_right: bool
    # Of a key that is the wrong way round.
    log_odds: float
    # Whether it is suspect, or would be with right and wrong swapped.
    checked: bool

    @property
    def suspect(self) -> bool:
        return self.rarely_right or self.log_odds > 0


FirstAttempts = Sequence[dict[str, bool]]  # for each learner, by question


class Analyses:
    """The analysis of each course's log. One that took long is kept for a while.

    A new calibration, which follows each correction, ends that at once.
    """

    def __init__(self) -> None:
        self._kept: BoundedCache[tuple[list[Item], float, int]] = BoundedCache(_MAX_KEPT_BYTES)

    def of(self, database: CourseDatabase, group_ids: Collection[str] | None) -> list[Item]:
        """With groups, from their members' answers alone."""
        began, kept = time.monotonic(), self._kept.get(database.course)
        calibration = database.read(serving.read).calibration_token
        if group_ids is None and kept and began < kept[1] and calibration == kept[2]:
            return kept[0]
        items = analyse(database.snapshot(_first_attempts, group_ids))
        if group_ids is None and time.monotonic() - began > _QUICK_SECONDS:
            self._kept.put(
                database.course,
                (items, began + _KEPT_SECONDS, calibration),
                _ITEM_BYTES * len(items),
            )
        return items


def _first_attempts(
    connection: CourseConnection, group_ids: Collection[str] | None
) -> FirstAttempts:
    heads, _ = cohorts.at_random(connection, group_ids, SAMPLE_LEARNERS, SAMPLE_ANSWERS)
    return [
        {answer.question_id: answer.correct for answer in reversed(history)}
        for chunk in histories.chunks(heads)
        for history in histories.histories(connection, chunk)
    ]


def analyse(learners: FirstAttempts) -> list[Item]:
    """The questions that have enough attempts."""
    numbers: dict[str, int] = {}
    question = np.array([numbers.setdefault(q, len(numbers)) for own in learners for q in own], int)
    learner = np.repeat(np.arange(len(learners)), [len(own) for own in learners]).astype(int)
    right = np.array([result for own in learners for result in own.values()], float)
    attempts = np.bincount(question)
    rate = np.bincount(question, right) / attempts

    # Strength: how far above those questions' rates the learner's other results lie.
    residual = right - rate[question]
    others = np.bincount(learner)[learner] - 1
    strength = (np.bincount(learner, residual)[learner] - residual) / np.maximum(others, 1)
    counted = (others >= _MIN_OTHER_QUESTIONS).astype(float)

    def mean(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.bincount(question, values * counted) / np.maximum(size, 1)

    size = np.bincount(question, counted)
    x, y = strength - mean(strength)[question], right - mean(right)[question]
    spread = np.sqrt(mean(x * x) * mean(y * y))
    defined = (spread > 1e-9) & (size >= MIN_ATTEMPTS)
    correlation = mean(x * y) / np.where(defined, spread, 1)
    stronger = (x > 0).astype(float)
    stronger_rate, weaker_rate = (
        mean(right * part) / np.maximum(mean(part), 1e-9) for part in (stronger, 1 - stronger)
    )

    # In standard errors below zero: two at least, and more in a large bank, as Bonferroni has it.
    bar = min(-2, NormalDist().inv_cdf(_FALSE_ALARMS / max(defined.sum(), 1)))
    fair = _LOWEST_FAIR_RATE + bar * np.sqrt(_LOWEST_FAIR_RATE * (1 - _LOWEST_FAIR_RATE) / attempts)
    rarely_right, rarely_wrong = ((share == 0) | (share < fair) for share in (rate, 1 - rate))

    smoothed = (rate * attempts + 0.5) / (attempts + 1)
    evidence, prior = _evidence_of_inversion(
        np.c_[np.log(smoothed / (1 - smoothed)), correlation],
        np.c_[(attempts + 1) * smoothed * (1 - smoothed), size * defined],
        fit_on=(attempts >= MIN_ATTEMPTS) & ~rarely_right,
    )
    checked = rarely_right | rarely_wrong | (np.abs(evidence) + prior > 0)
    return [
        Item(
            name,
            int(attempts[n]),
            float(rate[n]),
            float(correlation[n]) if defined[n] else None,
            float(stronger_rate[n]) if defined[n] else None,
            float(weaker_rate[n]) if defined[n] else None,
            bool(rarely_right[n]),
            float(evidence[n] + prior),
            bool(checked[n]),
        )
        for name, n in numbers.items()
        if attempts[n] >= MIN_ATTEMPTS
    ]


def _evidence_of_inversion(
    figures: NDArray[np.float64], precision: NDArray[np.float64], fit_on: NDArray[np.bool_]
) -> tuple[NDArray[np.float64], float]:
    """Each question's log likelihood ratio of "inverted" to "as keyed", and the prior log odds.

    Each column of `figures` is normal over the course's questions, plus a sampling error of the
    given precision. An inverted key changes the sign of every column. EM fits the means, the
    variances and the share of inverted keys.
    """
    seen, exact = figures[fit_on], precision[fit_on]
    mean, variance, weight = _PRIOR_MEAN, _PRIOR_VARIANCE, len(seen) + _PRIOR_QUESTIONS
    inverted = np.zeros((len(seen), 1))
    for _ in range(_EM_STEPS):
        trust = variance * exact / (variance * exact + 1)
        # How far each question's true figures lie from the mean, under either key.
        kept, swapped = trust * (seen - mean), trust * (-seen - mean)
        shift = (1 - inverted) * kept + inverted * swapped
        squares = (1 - inverted) * kept**2 + inverted * swapped**2 + (1 - trust) * variance
        mean = mean + (shift.sum(0) + _PRIOR_QUESTIONS * (_PRIOR_MEAN - mean)) / weight
        variance = (squares.sum(0) + _PRIOR_QUESTIONS * _PRIOR_VARIANCE) / weight
        share = (inverted.sum() + 1) / (len(seen) + _QUESTIONS_PER_WRONG_KEY)
        prior = float(np.log(share / (1 - share)))
        evidence = (-2 * mean * figures * precision / (variance * precision + 1)).sum(1)
        inverted = (1 + np.tanh((evidence[fit_on, None] + prior) / 2)) / 2  # The logistic.
    return evidence, prior


def smoothed_rate(item: Item) -> float:
    """For ranking: none right of 100 is harder than none of 10."""
    return (item.success_rate * item.attempts + 1) / (item.attempts + 2)
