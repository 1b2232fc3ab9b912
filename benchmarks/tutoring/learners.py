"""Three kinds of simulated learner, none of which is the tutor's model of one.

All learn less from a skill whose prerequisites they lack. None learns more from a question for
being near the tutor's target. A skill is truly mastered at a mean chance of 0.8 on its questions.
"""

import numpy as np
from scipy.special import expit

# In the order of the syllabus: each skill's prerequisites.
NEEDS = [[], [], [0], [1], [0], [2, 3], [4], [3], [5], [6], [7, 9], [8]]
QUESTIONS_A_SKILL = 60
TRUE_MASTERY = 0.8


class _Learner:
    def __init__(self, difficulty, seed):
        self._difficulty = difficulty  # (skills, questions)
        self._dice = np.random.default_rng(seed)
        self._ability = self._dice.normal()

    def has_mastered(self, skill):
        return self._chances(skill).mean() >= TRUE_MASTERY

    def answer(self, skill, question):
        correct = bool(self._dice.random() < self._chances(skill)[question])
        self._learn(skill, correct)
        return correct


class AllOrNone(_Learner):
    """As in Bayesian knowledge tracing: a skill is known or not, and may click at any answer."""

    def __init__(self, difficulty, seed):
        super().__init__(difficulty, seed)
        self._known = []
        for skill in range(len(NEEDS)):
            self._known.append(self._is_ready(skill) and self._dice.random() < expit(self._ability))

    def _is_ready(self, skill):
        return all(self._known[each] for each in NEEDS[skill])

    def _chances(self, skill):
        return expit((2.2 if self._known[skill] else -0.8) - 0.7 * self._difficulty[skill])

    def _learn(self, skill, _):
        rate = expit(-1.7 + 0.4 * self._ability) * (1 if self._is_ready(skill) else 0.2)
        self._known[skill] |= bool(self._dice.random() < rate)


class HeadStart(AllOrNone):
    """Already knows a random part of the graph: any number of skills, with their prerequisites."""

    def __init__(self, difficulty, seed):
        super().__init__(difficulty, seed)
        self._known = [False] * len(NEEDS)
        for _ in range(self._dice.integers(len(NEEDS) + 1)):
            ready = [s for s, known in enumerate(self._known) if not known and self._is_ready(s)]
            self._known[self._dice.choice(ready)] = True


class Gradual(_Learner):
    """Each answer closes a share of the gap to a ceiling, a right one more than a wrong one."""

    def __init__(self, difficulty, seed):
        super().__init__(difficulty, seed)
        start = np.linspace(0.8, -1.2, len(NEEDS))
        self._level = start + 0.9 * self._ability + self._dice.normal(0, 0.6, len(NEEDS))
        self._rate = self._dice.beta(6, 54)

    def _chances(self, skill):
        return 0.1 + 0.87 * expit(self._level[skill] - self._difficulty[skill])

    def _learn(self, skill, correct):
        weakest = min((self._chances(each).mean() for each in NEEDS[skill]), default=1)
        readiness = np.interp(weakest, [0.5, TRUE_MASTERY], [0.2, 1])
        gap = max(3.5 - self._level[skill], 0)
        self._level[skill] += self._rate * readiness * (1 if correct else 0.6) * gap
