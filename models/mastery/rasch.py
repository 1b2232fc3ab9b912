"""Questions' difficulties from first attempts: a Rasch model, with a floor for lucky guesses.

A question's difficulty is shrunk towards that of its group, and a group's towards the course's.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.mastery.belief import LEVEL_VARIANCE, evidence

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]

_QUESTION_VARIANCE, _GROUP_VARIANCE, _COURSE_VARIANCE = 0.67, 0.5, 2.0
_ROUNDS = 15


def difficulties(
    learner: Indices,
    question: Indices,
    correct: Floats,
    group: Indices,
    given: Floats,
    guess: Floats,
) -> Floats:
    """The first three are by answer, and the others by question.

    Where `given` is not NaN, the question is shrunk towards it and not towards its group.
    """
    free, luck = np.isnan(given), guess[question]
    level, difficulty = np.zeros(learner.max(initial=0) + 1), np.nan_to_num(given)
    weight = _share_of_others(learner, group[question])

    def totals(of: Indices, size: int) -> tuple[Floats, Floats]:
        slope, information = evidence(level[learner] - difficulty[question], correct, luck, np)
        slope, information = weight * slope, weight * information
        return np.bincount(of, slope, size) * 1.0, np.bincount(of, information, size) * 1.0

    for _ in range(_ROUNDS):
        # A Newton step for all questions, groups and the course at once: up the tree, then down.
        slope, precision = totals(question, len(given))
        pull = precision * difficulty - slope
        kept = free / (1 + precision * _QUESTION_VARIANCE)
        group_pull, group_precision = (np.bincount(group, kept * x) for x in (pull, precision))
        kept = 1 / (1 + group_precision * _GROUP_VARIANCE)
        course = kept @ group_pull / (kept @ group_precision + 1 / _COURSE_VARIANCE)
        groups = kept * (course + _GROUP_VARIANCE * group_pull)
        prior = np.where(free, groups[group], given)
        best = (prior + _QUESTION_VARIANCE * pull) / (1 + _QUESTION_VARIANCE * precision)
        difficulty += (best - difficulty).clip(-1, 1)

        slope, precision = totals(learner, len(level))
        step = (slope - level / LEVEL_VARIANCE) / (precision + 1 / LEVEL_VARIANCE)
        level += step.clip(-1, 1)
        # Only the priors tell able learners from easy questions, so steps alone would crawl there.
        drawn = np.nansum(difficulty - given) / _QUESTION_VARIANCE + course / _COURSE_VARIANCE
        stiffness = (~free).sum() / _QUESTION_VARIANCE + 1 / _COURSE_VARIANCE
        shift = (level.sum() / LEVEL_VARIANCE + drawn) / (len(level) / LEVEL_VARIANCE + stiffness)
        level -= shift
        difficulty -= shift
    return difficulty


def _share_of_others(learner: Indices, group: Indices) -> Floats:
    """By answer, the share of its group's learners who did not give it.

    Mastery counts a learner's answers already, so a difficulty must rest on those of the others.
    """
    groups = group.max(initial=0) + 1
    learners = np.bincount(np.unique(learner * groups + group) % groups)
    return 1 - 1 / learners[group]
