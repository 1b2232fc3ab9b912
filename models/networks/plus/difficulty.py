"""What some learners' answers say of each question, for use on other learners.

    logit P(right) = skills + skill set + neighbours + question + repeat + learner's level

Every term has a Gaussian prior, so a question with few answers stays near those like it. The
learner's terms are fitted only to be left out: they keep a question from looking easy because
strong learners were given it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

from models.networks.ridge import Design, Floats, by_skill, newton_step, one_hot
from models.sequences import Sequences
from models.vocabulary import Indices

# Precisions of the priors. They need not be exact: the backbone weighs the terms again.
_FREE, _SKILL, _SET, _NEIGHBOURS, _QUESTION, _REPEAT = 0.1, 2.0, 10.0, 25.0, 3.0, 5.0
_LEARNER, _LEARNER_ON_SET = 2.0, 3.0
# Neighbours have the same skills and are close in order of id, as those from one template are.
_NEIGHBOURHOODS = (4, 16)
_FIRST_SWEEPS, _FOLD_SWEEPS = 5, 2
# A question's averages start from this many typical answers.
_PRIOR_ANSWERS = 5
# With this many learners, a question's own vector counts half.
_HALF_TRUST = 60

# The first columns of `Tables.questions`.
LEVEL, REPEAT, TRUST = range(3)
COLUMNS = 13


class Tables(NamedTuple):
    """Row 0, and the row of any question without answers, is zeros."""

    questions: NDArray[np.float32]  # (questions + 1, COLUMNS)
    skills: NDArray[np.float32]  # (skills + 1,) the level of each
    base: float  # The level before skills and question


class _Effects:
    """One side of the model. Answers in one cell share a row of the design."""

    def __init__(self, cells: Indices, terms: list[tuple[Design, float]]) -> None:
        self.cells = cells
        self._terms = [design for design, _ in terms]
        self._design = sparse.hstack(self._terms, format="csr")
        self._sizes = [design.shape[1] for design in self._terms]
        self._precisions = np.repeat([precision for _, precision in terms], self._sizes)
        self._weights = np.zeros(sum(self._sizes))

    def improve(self, residuals: Floats, variances: Floats) -> Floats:
        """Take a Newton step, and give the change in each answer's logit."""
        count = self._design.shape[0]
        residuals, variances = (_sums(self.cells, each, count) for each in (residuals, variances))
        step = newton_step(self._design, residuals, variances, self._weights, self._precisions)
        self._weights += step
        return np.asarray((self._design @ step)[self.cells])

    def weights(self) -> list[Floats]:
        return np.split(self._weights, np.cumsum(self._sizes[:-1]))

    def by_term(self) -> list[Floats]:
        return [design @ part for design, part in zip(self._terms, self.weights(), strict=True)]


class Difficulties:
    def __init__(self, sequences: Sequences, tags: Indices) -> None:
        """`tags` are those of `Vocabulary`."""
        self._correct, self._rows = sequences.correct, len(tags)
        self._question = sequences.item_question[sequences.items]
        learner = np.repeat(np.arange(len(sequences.starts) - 1), np.diff(sequences.starts))
        self._first = np.zeros(len(learner), np.bool_)
        self._first[np.unique(learner * len(tags) + self._question, return_index=True)[1]] = True
        self._follows = np.ones(len(learner), np.bool_)
        self._follows[sequences.starts[:-1]] = False

        sets = np.unique(tags, axis=0, return_inverse=True)[1]
        self._same_set = self._follows & (np.diff(sets[self._question], prepend=-1) == 0)
        pairs, cells = np.unique(learner * len(tags) + sets[self._question], return_inverse=True)
        self._learners = _Effects(
            cells,
            [(_groups(pairs // len(tags)), _LEARNER), (_groups(pairs), _LEARNER_ON_SET)],
        )
        self._questions = _Effects(
            self._question + len(tags) * ~self._first, _question_terms(tags, sets)
        )
        self._logits = np.zeros(len(learner))
        self._fit(np.ones(len(learner), np.bool_), _FIRST_SWEEPS)

    def tables(self, used: NDArray[np.bool_]) -> Tables:
        """From the answers that `used` marks, which are whole histories."""
        self._fit(used, _FOLD_SWEEPS)
        _, _, sets, own, repeat, *neighbours = (
            term[self._rows :] for term in self._questions.by_term()
        )
        learners = self._sum(used & self._first)
        near = sum(neighbours)
        columns = [
            sets + near + own,
            repeat,
            learners / (learners + _HALF_TRUST),
            own,
            near,
            np.log1p(learners),
            1 / (1 + learners),
            *self._averages(used),
        ]
        questions = np.column_stack(columns) * (learners > 0)[:, None]
        (base, _), skills, *_ = self._questions.weights()
        return Tables(questions.astype(np.float32), skills.astype(np.float32), base)

    def _fit(self, used: NDArray[np.bool_], sweeps: int) -> None:
        for side in [self._questions, self._learners] * sweeps + [self._questions]:
            chances = expit(self._logits)
            self._logits += side.improve(
                (self._correct - chances) * used, chances * (1 - chances) * used
            )

    def _averages(self, used: NDArray[np.bool_]) -> list[Floats]:
        """Who meets a question and after what, and how its results go with those."""
        ability = np.sum(self._learners.by_term(), 0)[self._learners.cells]
        residuals = self._correct - expit(self._logits)
        previous = np.roll(residuals, 1) * self._follows
        after_wrong = np.roll(~self._correct, 1) & self._follows
        first = used & self._first
        learners = self._sum(first) + _PRIOR_ANSWERS
        values = (ability, after_wrong, self._same_set, residuals * ability, residuals * previous)
        repeats = self._sum(used & ~self._first) / learners
        means = [self._sum((each - each[first].mean()) * first) / learners for each in values]
        return [np.log1p(repeats), *means]

    def _sum(self, values: Floats | NDArray[np.bool_]) -> Floats:
        return _sums(self._question, values, self._rows)


def _question_terms(tags: Indices, sets: Indices) -> list[tuple[Design, float]]:
    """A row for each question's first attempts, and then one for its repeats."""
    rows = len(tags)
    rank = np.argsort(np.argsort(sets, kind="stable"))
    shares = (tags > 0) / np.count_nonzero(tags, axis=1, keepdims=True).clip(min=1)
    own = one_hot(np.arange(rows), rows)

    def both(design: Design) -> Design:
        return sparse.vstack([design, design], format="csr")

    return [
        (sparse.csr_array(np.repeat([[1.0, 0.0], [1.0, 1.0]], rows, 0)), _FREE),
        (both(by_skill(tags, shares, tags.max() + 1)), _SKILL),
        (both(_groups(sets)), _SET),
        (both(own), _QUESTION),
        (sparse.vstack([sparse.csr_array(own.shape), own], format="csr"), _REPEAT),
        *(
            (both(_groups(sets * rows + (rank + shift) // size)), _NEIGHBOURS)
            for size in _NEIGHBOURHOODS
            for shift in (0, size // 2)
        ),
    ]


def _groups(keys: Indices) -> Design:
    distinct, groups = np.unique(keys, return_inverse=True)
    return one_hot(groups, len(distinct))


def _sums(groups: Indices, values: Floats | NDArray[np.bool_], count: int) -> Floats:
    return np.asarray(np.bincount(groups, values, count), np.float64)
