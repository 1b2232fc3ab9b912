"""How good a set of predictions is."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import log_loss, roc_auc_score


def metrics(correct: NDArray[Any], probabilities: NDArray[Any]) -> dict[str, Any]:
    """`answers`, `auc`, `log_loss`, `accuracy` and `rmse`; None where one is not defined."""
    if not len(correct):
        return {"answers": 0} | dict.fromkeys(["auc", "log_loss", "accuracy", "rmse"])
    correct, probabilities = correct.astype(np.int8), probabilities.astype(np.float64)
    both = correct.any() and not correct.all()
    return {
        "answers": len(correct),
        "auc": float(roc_auc_score(correct, probabilities)) if both else None,
        "log_loss": float(log_loss(correct, probabilities, labels=[0, 1])),
        "accuracy": float(np.mean((probabilities >= 0.5) == correct)),
        "rmse": float(np.sqrt(np.mean((probabilities - correct) ** 2))),
    }
