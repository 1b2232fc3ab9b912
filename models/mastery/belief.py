"""A Kalman filter on the logit of a right answer."""

import math
from typing import NamedTuple

MAX_LOGIT = 5.0
_MAX_VARIANCE = 2.0
DEVIATIONS_IN_90_PERCENT = 1.645


def sigmoid(value: float) -> float:
    return 1 / (1 + math.exp(-value))


def logit(chance: float) -> float:
    return math.log(chance / (1 - chance))


class Belief(NamedTuple):
    mean: float
    variance: float

    def given(self, correct: bool, difficulty: float, weight: float, drift: float) -> "Belief":
        """After an answer. `drift` is the variance that it adds, since the learner changes."""
        chance = sigmoid(self.mean - difficulty)
        variance = 1 / (1 / self.variance + weight * chance * (1 - chance))
        mean = self.mean + variance * weight * (correct - chance)
        return Belief(mean, min(variance + weight * drift, _MAX_VARIANCE))

    def chances(self) -> tuple[float, float, float]:
        """The median, and the ends of a 90% interval."""
        mean, reach = self.mean, DEVIATIONS_IN_90_PERCENT * math.sqrt(self.variance)
        return sigmoid(mean), sigmoid(mean - reach), sigmoid(mean + reach)
