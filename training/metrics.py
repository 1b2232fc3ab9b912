"""How good a set of predictions is. Without scikit-learn, which takes 75 MB of an API process."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

CALIBRATION_BINS = 15


def metrics(correct: NDArray[Any], probabilities: NDArray[Any]) -> dict[str, Any]:
    """`answers`, `auc`, `log_loss`, `accuracy` and `rmse`; None where one is not defined."""
    if not len(correct):
        return {"answers": 0} | dict.fromkeys(["auc", "log_loss", "accuracy", "rmse"])
    correct, probabilities = correct.astype(np.int8), probabilities.astype(np.float64)
    of_result = np.where(correct, probabilities, 1 - probabilities).clip(np.finfo(float).eps)
    return {
        "answers": len(correct),
        "auc": auc_within(pl.zeros(len(correct), pl.Int8, eager=True), correct, probabilities),
        "log_loss": float(-np.log(of_result).mean()),
        "accuracy": float(np.mean((probabilities >= 0.5) == correct)),
        "rmse": float(np.sqrt(np.mean((probabilities - correct) ** 2))),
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


def calibration_bins(correct: NDArray[Any], probabilities: NDArray[Any]) -> pl.DataFrame:
    """`answers`, mean `predicted` and `observed` in each bin of equal width that holds any."""
    rows = pl.DataFrame({"observed": correct, "predicted": probabilities}).cast(pl.Float64)
    number = (pl.col("predicted") * CALIBRATION_BINS).floor().clip(0, CALIBRATION_BINS - 1)
    means = pl.col("predicted", "observed").mean()
    return rows.group_by(bin=number).agg(means, answers=pl.len()).sort("bin")


def calibration_error(correct: NDArray[Any], probabilities: NDArray[Any]) -> float:
    """How far a bin's success rate is from its mean prediction, on average over the answers."""
    bins = calibration_bins(correct, probabilities)
    return float(np.average((bins["observed"] - bins["predicted"]).abs(), weights=bins["answers"]))
