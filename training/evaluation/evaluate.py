"""Score a log through the same interface that serves it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ingest.log import Log
from models.interface import Interaction, Model, Probabilities
from training.evaluation.metrics import metrics

# Answers and states are Python objects while they are scored, so only so many exist at a time.
_BATCH_ANSWERS = 100_000
_BATCH_LEARNERS = 2000


def predict_log(model: Model, log: Log) -> Probabilities:
    """For each row of `log.answers`, the probability given before that answer was seen."""
    scores = [np.empty(0, np.float32)]
    for histories in _batches(log):
        _, before = model.score([model.initial_state()] * len(histories), histories)
        scores.append(np.concatenate(before))
    return np.concatenate(scores)


def evaluate(model: Model, log: Log) -> dict[str, Any]:
    """`answers`, `auc` (None if all are right or all wrong), `log_loss`, `accuracy`, `rmse`."""
    return metrics(log.answers["correct"].to_numpy(), predict_log(model, log))


def _batches(log: Log) -> Iterator[list[list[Interaction]]]:
    batch, answers = [], 0
    for history in log.histories():
        batch.append(history)
        answers += len(history)
        if answers >= _BATCH_ANSWERS or len(batch) >= _BATCH_LEARNERS:
            yield batch
            batch, answers = [], 0
    if batch:
        yield batch
