"""Which questions are hard, easy, or missed by strong learners, from first attempts."""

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
# How many questions may be called suspect by chance, on average.
_FALSE_ALARMS = 0.5
# Even guessing among ten choices does as well as this.
_LOWEST_FAIR_RATE = 0.1
# The correlation of a middling question whose key is the wrong way round.
_MISKEYED_CORRELATION = -0.3
_QUICK_SECONDS, _KEPT_SECONDS = 0.25, 60
_MAX_KEPT_BYTES, _ITEM_BYTES = 16 << 20, 250


class Item(NamedTuple):
    question_id: str
    attempts: int
    success_rate: float
    # The correlation of success on it with the learner's strength on other questions.
    discrimination: float | None
    # Nobody gets it right, or clearly fewer than by guessing. No correlation can show that.
    rarely_right: bool
    suspect: bool
    # Whether it has the attempts for a wrong key to show.
    checked: bool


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
    # In standard errors below zero: two at least, and more in a large bank, as Bonferroni has it.
    bar = min(-2, NormalDist().inv_cdf(_FALSE_ALARMS / max(defined.sum(), 1)))
    error = np.sqrt(_LOWEST_FAIR_RATE * (1 - _LOWEST_FAIR_RATE) / attempts)
    rarely_right = (rate == 0) | (rate < _LOWEST_FAIR_RATE + bar * error)
    suspect = rarely_right | (defined & (correlation * np.sqrt(size) < bar))
    checked = suspect | (_MISKEYED_CORRELATION * np.sqrt(size) < bar)
    return [
        Item(
            name,
            int(attempts[n]),
            float(rate[n]),
            float(correlation[n]) if defined[n] else None,
            bool(rarely_right[n]),
            bool(suspect[n]),
            bool(checked[n]),
        )
        for name, n in numbers.items()
        if attempts[n] >= MIN_ATTEMPTS
    ]


def smoothed_rate(item: Item) -> float:
    """For ranking: none right of 100 is harder than none of 10."""
    return (item.success_rate * item.attempts + 1) / (item.attempts + 2)
