"""Questions' difficulties from first attempts: a Rasch model, with a floor for lucky guesses.

A question's difficulty is shrunk towards that of its group, and a group's towards the course's.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

LEARNER_VARIANCE = 0.6
_QUESTION_VARIANCE, _GROUP_VARIANCE, _COURSE_VARIANCE = 0.67, 0.5, 2.0
_ROUNDS = 15


def difficulties(
    learner: Indices,
    question: Indices,
    credit: Floats,
    group: Indices,
    given: Floats,
    guess: Floats,
) -> Floats:
    """The first three are by answer, and the others by question.

    Where `given` is not NaN, the question is shrunk towards it and not towards its group.
    """
    free, luck = np.isnan(given), guess[question]
    level, difficulty = np.zeros(learner.max(initial=0) + 1), np.nan_to_num(given)

    def evidence(of: Indices, size: int) -> tuple[Floats, Floats]:
        """The likelihood's slope and Fisher information."""
        known = 1 / (1 + np.exp(difficulty[question] - level[learner]))
        chance = luck + (1 - luck) * known
        share = known / chance
        slope, information = share * (credit - chance), share * known * (1 - chance)
        return np.bincount(of, slope, size) * 1.0, np.bincount(of, information, size) * 1.0

    for _ in range(_ROUNDS):
        # A Newton step for all questions, groups and the course at once: up the tree, then down.
        slope, precision = evidence(question, len(given))
        pull = precision * difficulty - slope
        kept = free / (1 + precision * _QUESTION_VARIANCE)
        group_pull, group_precision = (np.bincount(group, kept * x) for x in (pull, precision))
        kept = 1 / (1 + group_precision * _GROUP_VARIANCE)
        course = kept @ group_pull / (kept @ group_precision + 1 / _COURSE_VARIANCE)
        groups = kept * (course + _GROUP_VARIANCE * group_pull)
        prior = np.where(free, groups[group], given)
        best = (prior + _QUESTION_VARIANCE * pull) / (1 + _QUESTION_VARIANCE * precision)
        difficulty += (best - difficulty).clip(-1, 1)

        slope, precision = evidence(learner, len(level))
        step = (slope - level / LEARNER_VARIANCE) / (precision + 1 / LEARNER_VARIANCE)
        level += step.clip(-1, 1)
        # Only the priors tell able learners from easy questions, so steps alone would crawl there.
        drawn = np.nansum(difficulty - given) / _QUESTION_VARIANCE + course / _COURSE_VARIANCE
        stiffness = (~free).sum() / _QUESTION_VARIANCE + 1 / _COURSE_VARIANCE
        shift = (level.sum() / LEARNER_VARIANCE + drawn) / (
            len(level) / LEARNER_VARIANCE + stiffness
        )
        level -= shift
        difficulty -= shift
    return difficulty
