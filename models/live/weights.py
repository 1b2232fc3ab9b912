"""The weights that blend the base model's logit with the live features, and how they learn."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

FEATURES = 62
# The features from here on are of the learner's card. The first is FSRS's log chance of recall.
RECALL = 41
# The features whose weights do not start at zero.
BASE, LIVE, SLOPE, CARRY = range(4)

# Each case has its own weights. Its number is the sum of these, where they hold.
REPEAT, KNOWN = 1, 2
CASES = 4

_VARIANCE = 0.04
_KNOWN_VARIANCE = 0.002
_BLEND_VARIANCE = 0.03
_LIVE_SHARE = 0.65
_KEPT_AT_SWAP = 0.2
_MEMORY = 20_000  # Answers, after which an answer counts 1 / e.
# A floor on an answer's precision keeps a confident mistake from throwing the weights far.
_MIN_PRECISION = 0.03

_UPPER = np.triu(np.ones((FEATURES, FEATURES), np.bool_))


class Weights(NamedTuple):
    """A Gaussian belief about each case's weights."""

    mean: Floats  # (CASES, FEATURES)
    precision: Floats  # (CASES, -1) the upper triangle of what answers add to the prior's

    @classmethod
    def prior(cls) -> Self:
        """The base model for a question that it knows, and else mostly the live terms."""
        mean = np.zeros((CASES, FEATURES), np.float32)
        mean[:KNOWN, [BASE, LIVE, SLOPE, CARRY]] = 0.1, 0.9, 0.7, 0.7
        mean[REPEAT, RECALL] = 0.5
        mean[KNOWN:, BASE] = 1
        return cls(mean, np.zeros((CASES, _UPPER.sum()), np.float32))

    @classmethod
    def of(cls, mean: Floats, precision: Floats) -> Self:
        """From stored weights. Features that were added since start from zero."""
        count = mean.shape[1]
        padded = np.zeros((CASES, _UPPER.sum()), np.float32)
        padded[:, _UPPER.nonzero()[1] < count] = precision
        return cls(np.pad(mean, ((0, 0), (0, FEATURES - count))), padded)

    def for_another_model(self, established: float) -> "Weights":
        """The last model's blend, held less firmly.

        The first model to know any question is mixed into the blend for new questions. That blend
        keeps more say the more `established` it is, from 0 to 1.
        """
        mean = self.mean
        if not self.precision[KNOWN:].any():
            alone = np.eye(FEATURES, dtype=np.float32)[BASE]
            live = mean[:KNOWN] - alone
            shares = 1 - established * (1 - _LIVE_SHARE), established * _LIVE_SHARE
            mean = np.concatenate([alone + share * live for share in shares])
            # No model has the cards, so it takes none of their say.
            mean[:, RECALL:] = np.concatenate([live, established * live])[:, RECALL:]
        return Weights(mean, _KEPT_AT_SWAP * self.precision)

    def logits(self, cases: NDArray[Any], features: Floats) -> Floats:
        logits: Floats = (features @ self.mean.T)[np.arange(len(cases)), cases]
        return logits

    def learned(
        self, cases: NDArray[Any], features: Floats, offsets: Floats, correct: Floats, worth: Floats
    ) -> "Weights":
        """After one Newton step of a Bayesian logistic regression. An answer counts `worth`."""
        mean, precision = self.mean.copy(), self.precision.copy()
        chance = sigmoid(self.logits(cases, features) + offsets)
        curvature = worth * np.maximum(chance * (1 - chance), _MIN_PRECISION)
        for case in set(cases.tolist()):
            own = cases == case
            rows = features[own].astype(np.float64)
            precision[case] *= np.exp(-len(rows) / _MEMORY)
            precision[case] += (rows.T * curvature[own] @ rows)[_UPPER]
            matrix = np.empty((FEATURES, FEATURES))
            matrix[_UPPER] = matrix.T[_UPPER] = precision[case]
            matrix += _prior_precision(_KNOWN_VARIANCE if case & KNOWN else _VARIANCE)
            mean[case] += np.linalg.solve(matrix, (worth * (correct - chance))[own] @ rows)
        return Weights(mean, precision)


def sigmoid(logits: Floats) -> Floats:
    chances: Floats = 0.5 + 0.5 * np.tanh(0.5 * logits)
    return chances


def _prior_precision(variance: float) -> Floats:
    # A base model that knows a question leaves little to learn, but it has no card for it.
    precision = np.diag(np.where(np.arange(FEATURES) < RECALL, 1 / variance, 1 / _VARIANCE))
    # Weight moves more readily from one of the two logits to the other than to or from both.
    trade = _BLEND_VARIANCE / variance / (variance + 2 * _BLEND_VARIANCE)
    precision[:2, :2] -= trade * np.array([[1, -1], [-1, 1]])
    return precision
