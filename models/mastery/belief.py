"""The filter: how an answer moves a belief about a learner's ability, in logits.

A learner has a level, and on each skill an ability that wanders around it. The fit and the
learner's record both use these formulas, on arrays and on floats.
"""

import math
from typing import NamedTuple

from models.mastery.numbers import FLOATS, Functions, Number

DEVIATIONS_IN_90_PERCENT = 1.645
LEVEL_VARIANCE = 0.6  # among learners
MAX_LOGIT = 6.9  # a chance of 0.999
_MAX_VARIANCE = 2.0
_FADING_DAYS = 5.0
_BLUR = math.pi / 8
_LEVEL_DRIFT = 0.004
# After n right answers in a row, the odds are above (n / 8)², which is a chance of 0.8 at 16.
# So a learner who has changed is noticed, however slowly the course's learners usually do.
_RUN_FOR_EVEN_ODDS = 8
_LEAST_ROOT_ODDS = math.exp(-MAX_LOGIT / 2)


class Constants(NamedTuple):
    """How a course's learners differ and change. The defaults are where a fit starts."""

    start: Number = 0.0  # the usual ability on a skill, at a level of 0
    transfer: Number = 0.85  # the share of the learner's level that a skill takes over
    variance: Number = 0.5  # of a skill's ability around what the level suggests
    gain: Number = 0.04  # what an answer teaches
    drift: Number = 0.06  # the variance that an answer adds, since the learner changes
    reversion: Number = 0.04  # the share of the way back to the level that each answer goes
    forgetting: Number = 0.05
    repeat: Number = 0.5  # the weight of a question that was answered before
    familiarity: Number = 0.0  # and how much easier that makes it


class Level(NamedTuple):
    """A learner's ability over all skills."""

    mean: Number = 0.0
    variance: Number = LEVEL_VARIANCE

    def given(self, credit: float, difficulty: float, guess: float) -> "Level":
        slope, information = evidence(self.mean - difficulty, credit, guess, FLOATS)
        variance = 1 / (1 / self.variance + information)
        return Level(self.mean + variance * slope, variance + _LEVEL_DRIFT)


class Observation(NamedTuple):
    """An answer as it bears on one skill. Nothing here depends on the constants."""

    correct: Number
    credit: Number
    difficulty: Number
    guess: Number
    new: Number
    counts: Number
    run: Number  # of right answers, with this one
    idle: Number  # the days for which the skill has been fading
    level: Number  # the learner's, before this answer
    level_variance: Number
    level_change: Number  # since the skill's last answer
    typical: Number  # the mean difficulty of the skill's questions
    spread: Number  # and their variance
    ceiling: Number  # The answer cannot raise the logit of mastery beyond this.


class Belief(NamedTuple):
    mean: Number
    variance: Number
    # The logit of mastery. It follows `mean`, but only in the direction of the last answer.
    shown: Number


def logit(chance: float) -> float:
    return math.log(chance / (1 - chance))


def evidence(lead: Number, credit: Number, guess: Number, xp: Functions) -> tuple[Number, Number]:
    """The slope of an answer's log likelihood, and its Fisher information.

    `lead` is the learner's ability less the question's difficulty.
    """
    known = 1 / (1 + xp.exp(-lead))
    chance = guess + (1 - guess) * known
    share = known / chance
    return share * (credit - chance), share * known * (1 - chance)


def prior(
    c: Constants, level: Number, variance: Number, typical: Number, spread: Number, xp: Functions
) -> Belief:
    """Before the skill's first answer, from the learner's level and its variance."""
    mean = c.start + c.transfer * level
    variance = xp.minimum(c.variance + c.transfer**2 * variance, _MAX_VARIANCE)
    return Belief(
        mean, variance, xp.clip((mean - typical) / _blur(variance + spread), -MAX_LOGIT, MAX_LOGIT)
    )


def loss(c: Constants, idle: Number, xp: Functions) -> Number:
    """What `idle` days take from a logit."""
    return c.forgetting * xp.log1p(idle / _FADING_DAYS)


def advanced(c: Constants, belief: Belief, seen: Observation, xp: Functions) -> Belief:
    start, transfer, skill_variance, gain, drift, reversion, _, repeat, familiarity = c
    mean, variance, before = belief
    correct, credit, difficulty, guess, new, counts, run, idle = seen[:8]
    level, level_variance, level_change, typical, spread, ceiling = seen[8:]
    weight, lost = new + (1 - new) * counts * repeat, loss(c, idle, xp)

    # What the skill's earlier answers showed gives way, little by little, to the learner's level.
    usual, kept = start + transfer * level, 1 - weight * reversion
    mean = usual + kept * (mean - lost + transfer * level_change - usual)
    usual = skill_variance + transfer * transfer * level_variance
    variance = usual + kept * kept * (variance - usual)

    lead = mean - difficulty + (1 - new) * familiarity
    slope, information = evidence(lead / _blur(variance), credit, guess, xp)
    variance = 1 / (1 / variance + weight * information)
    mean = mean + weight * (variance * slope + gain)
    variance = xp.minimum(variance + weight * drift, _MAX_VARIANCE)

    blur = _blur(variance + spread)
    least = 2 * xp.log(run / _RUN_FOR_EVEN_ODDS + _LEAST_ROOT_ODDS)
    shown = xp.clip((mean - typical) / blur, least, xp.maximum(ceiling, before))
    mean = typical + shown * blur
    # A right answer restores what had faded, even if it shows nothing new.
    if_right = xp.where(counts * (shown > before), shown, before)
    if_wrong = xp.clip(before - lost, -MAX_LOGIT, shown)
    return Belief(mean, variance, xp.where(correct, if_right, if_wrong))


def chances(
    shown: Number, variance: Number, spread: Number, error: Number, xp: Functions
) -> tuple[Number, Number, Number]:
    """Mastery and the ends of its 90% interval. `error` is the typical difficulty's variance."""
    blur = _blur(spread)
    centre = shown * _blur(variance + spread) / blur
    reach = DEVIATIONS_IN_90_PERCENT * (variance + error) ** 0.5 / blur
    return _chance(shown, xp), _chance(centre - reach, xp), _chance(centre + reach, xp)


def _chance(value: Number, xp: Functions) -> Number:
    """To six places."""
    return xp.floor(1e6 / (1 + xp.exp(-value)) + 0.5) / 1e6


def _blur(variance: Number) -> Number:
    """The mean of a sigmoid over a normal is near the sigmoid of mean / blur (MacKay, 1992)."""
    return (1 + _BLUR * variance) ** 0.5
