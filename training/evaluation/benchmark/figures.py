"""The figures of a round, and their mean and spread over the rounds."""

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from training.evaluation.metrics import LABELS as POOLED
from training.evaluation.metrics import calibration_error, metrics

Figures = dict[str, float | None]

LABELS = POOLED | {
    "auc_within_questions": "AUC within questions",
    "auc_within_learners": "AUC within learners",
    "auc_first_attempts": "AUC on first attempts",
    "calibration_error": "Calibration error",
    "direction": "Direction",
    "direction_gap": "Median gap",
}


def prediction_figures(predictions: pl.DataFrame) -> Figures:
    """Every figure that follows from the probabilities alone."""
    correct, chances = predictions["correct"].to_numpy(), predictions["probability"].to_numpy()
    first = predictions["first_attempt"].to_numpy()
    pooled = metrics(correct, chances)
    del pooled["answers"]
    return pooled | {
        "auc_within_questions": auc_within(predictions["question_id"], correct, chances),
        "auc_within_learners": auc_within(predictions["learner"], correct, chances),
        "auc_first_attempts": metrics(correct[first], chances[first])["auc"],
        "calibration_error": calibration_error(correct, chances),
    }


def auc_within(
    groups: pl.Series, correct: NDArray[Any], probabilities: NDArray[Any]
) -> float | None:
    """The mean AUC of the groups that hold both results, each weighted by its answers."""
    rows = pl.DataFrame({"group": groups, "right": correct.astype(bool), "p": probabilities})
    right, answers = pl.col("right").cast(pl.Float64), pl.len().cast(pl.Float64)
    # Mann and Whitney's U, in which a tie counts half.
    ranks = (pl.col("p").rank("average") * right).sum()
    wins = ranks - right.sum() * (right.sum() + 1) / 2
    mixed = (
        rows.group_by("group", maintain_order=True)
        .agg(wins=wins, pairs=right.sum() * (answers - right.sum()), answers=answers)
        .filter(pl.col("pairs") > 0)
    )
    if mixed.is_empty():
        return None
    return float(np.average(mixed["wins"] / mixed["pairs"], weights=mixed["answers"]))


def mean_and_spread(rounds: Sequence[Mapping[str, float | None]]) -> tuple[Figures, Figures]:
    """Over the rounds that define a figure. The spread is the sample standard deviation."""
    defined = {
        name: [value for each in rounds if (value := each[name]) is not None] for name in LABELS
    }
    return (
        {name: fmean(values) if values else None for name, values in defined.items()},
        {name: stdev(values) if len(values) > 1 else None for name, values in defined.items()},
    )


def shown(mean: float | None, spread: float | None) -> str:
    if mean is None:
        return "not defined"
    return f"{mean:.4f}" if spread is None else f"{mean:.4f} ± {spread:.4f}"
