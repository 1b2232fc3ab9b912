"""The memory model of FSRS 6, for reviews that are passed (its Good) or failed (its Again).

Times are in days. Every argument may be an array, and so may each of the weights.
"""

from typing import NamedTuple

import numpy as np

from models.mastery.numbers import Functions, Number


class Weights(NamedTuple):
    """FSRS's defaults, each with its number there."""

    first_failed: Number = 0.212  # 0
    first_passed: Number = 2.3065  # 2
    difficulty: Number = 6.4133  # 4
    difficulty_by_grade: Number = 0.8334  # 5
    difficulty_step: Number = 3.0194  # 6
    difficulty_reversion: Number = 0.001  # 7
    growth: Number = 1.8722  # 8
    growth_saturation: Number = 0.1666  # 9
    growth_by_spacing: Number = 0.796  # 10
    lapse: Number = 1.4835  # 11
    lapse_by_difficulty: Number = 0.0614  # 12
    lapse_by_stability: Number = 0.2629  # 13
    lapse_by_spacing: Number = 1.6483  # 14
    same_day: Number = 0.5425  # 17
    same_day_offset: Number = 0.0912  # 18
    same_day_saturation: Number = 0.0658  # 19
    decay: Number = 0.1542  # 20


class Memory(NamedTuple):
    stability: Number  # the days until the chance of recall has fallen to 0.9
    difficulty: Number  # from 1 to 10


DEFAULT = Weights()
_LEAST_STABILITY = 0.001
_AGAIN, _GOOD, _EASY = 1, 3, 4


def recall(stability: Number, days: Number, w: Weights = DEFAULT) -> Number:
    """The chance of passing a review, `days` after the last."""
    return (1 + (0.9 ** (-1 / w.decay) - 1) * days / stability) ** -w.decay


def interval(stability: Number, retention: Number, w: Weights = DEFAULT) -> Number:
    """The days until `recall` has fallen to `retention`."""
    return stability * (retention ** (-1 / w.decay) - 1) / (0.9 ** (-1 / w.decay) - 1)


def first(passed: Number, w: Weights = DEFAULT, xp: Functions = np) -> Memory:
    difficulty = _first_difficulty(xp.where(passed, _GOOD, _AGAIN), w, xp)
    return Memory(xp.where(passed, w.first_passed, w.first_failed), _in_range(difficulty, xp))


def reviewed(
    memory: Memory, days: Number, passed: Number, w: Weights = DEFAULT, xp: Functions = np
) -> Memory:
    """After a review that comes `days` after the last. Under one day, spacing plays no part."""
    stability, difficulty = memory
    grade = xp.where(passed, 0, _AGAIN - _GOOD)
    forgotten = 1 - recall(stability, days, w)

    room = (11 - difficulty) * stability**-w.growth_saturation
    grown = stability * (
        1 + xp.exp(w.growth) * room * (xp.exp(w.growth_by_spacing * forgotten) - 1)
    )
    left = difficulty**-w.lapse_by_difficulty * ((stability + 1) ** w.lapse_by_stability - 1)
    lapsed = xp.minimum(
        w.lapse * left * xp.exp(w.lapse_by_spacing * forgotten),
        stability * xp.exp(-w.same_day * w.same_day_offset),
    )
    factor = xp.exp(w.same_day * (grade + w.same_day_offset)) * stability**-w.same_day_saturation
    same_day = stability * xp.where(passed, xp.maximum(factor, 1), factor)
    stability = xp.where(days < 1, same_day, xp.where(passed, grown, lapsed))

    difficulty = difficulty - w.difficulty_step * grade * (10 - difficulty) / 9
    difficulty = difficulty + w.difficulty_reversion * (
        _first_difficulty(_EASY, w, xp) - difficulty
    )
    return Memory(xp.maximum(stability, _LEAST_STABILITY), _in_range(difficulty, xp))


def _first_difficulty(grade: Number, w: Weights, xp: Functions) -> Number:
    return w.difficulty + 1 - xp.exp(w.difficulty_by_grade * (grade - 1))


def _in_range(difficulty: Number, xp: Functions) -> Number:
    return xp.clip(difficulty, 1, 10)
