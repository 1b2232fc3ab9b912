"""How good a set of predictions is.

With numpy alone: scikit-learn would take 75 MB of an API process, and polars 45 MB.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

CALIBRATION_BINS = 15
LABELS = {"auc": "AUC", "log_loss": "Log loss", "accuracy": "Accuracy", "rmse": "RMSE"}


class Bin(NamedTuple):
    predicted: float
    observed: float
    answers: int


def metrics(correct: NDArray[Any], probabilities: NDArray[Any]) -> dict[str, Any]:
    """`answers`, `auc`, `log_loss`, `accuracy` and `rmse`; None where one is not defined."""
    if not len(correct):
        return {"answers": 0} | dict.fromkeys(LABELS)
    correct, probabilities = correct.astype(np.int8), probabilities.astype(np.float64)
    of_result = np.where(correct, probabilities, 1 - probabilities).clip(np.finfo(float).eps)
    return {
        "answers": len(correct),
        "auc": _auc(correct, probabilities),
        "log_loss": float(-np.log(of_result).mean()),
        "accuracy": float(np.mean((probabilities >= 0.5) == correct)),
        "rmse": float(np.sqrt(np.mean((probabilities - correct) ** 2))),
    }


def _auc(correct: NDArray[Any], probabilities: NDArray[Any]) -> float | None:
    """The share of pairs of a right and a wrong answer that are in order. A tie counts half."""
    rank = np.unique(probabilities, return_inverse=True)[1]
    right, wrong = np.bincount(rank, correct), np.bincount(rank, 1 - correct)
    pairs = right.sum() * wrong.sum()
    return float((right * (wrong.cumsum() - wrong / 2)).sum() / pairs) if pairs else None


def calibration_bins(correct: NDArray[Any], probabilities: NDArray[Any]) -> list[Bin]:
    """The means in each bin of equal width that holds any answer."""
    chances = probabilities.astype(np.float64)
    number = (chances * CALIBRATION_BINS).astype(np.int64).clip(0, CALIBRATION_BINS - 1)
    sums = (np.bincount(number, weights).tolist() for weights in (chances, correct, None))
    return [
        Bin(predicted / answers, observed / answers, answers)
        for predicted, observed, answers in zip(*sums, strict=True)
        if answers
    ]


def calibration_error(correct: NDArray[Any], probabilities: NDArray[Any]) -> float:
    """How far a bin's success rate is from its mean prediction, on average over the answers."""
    bins = calibration_bins(correct, probabilities)
    return sum(abs(each.observed - each.predicted) * each.answers for each in bins) / len(correct)
