import math

import numpy as np
import polars as pl
import pytest

from ingest.log import Log
from models.starter import Starter
from training.evaluation import evaluate as module
from training.evaluation.evaluate import evaluate, predict_log


def log_of(learners, correct):
    rows = {"learner_id": list(learners), "question_id": ["q"] * len(correct), "correct": correct}
    return Log.from_rows(pl.DataFrame(rows))


@pytest.mark.parametrize("batch", [1, 1000])
def test_each_answer_gets_the_probability_from_before_it(batch, monkeypatch):
    monkeypatch.setattr(module, "_BATCH_ANSWERS", batch)
    found = predict_log(Starter(), log_of("aabb", [True, True, False, True]))
    np.testing.assert_allclose(found, [1 / 2, 2 / 3, 1 / 2, 1 / 3])


def test_the_figures_are_those_worked_out_by_hand():
    assert evaluate(Starter(), log_of("aa", [True, False])) == pytest.approx(
        {
            "answers": 2,
            "auc": 0,
            "log_loss": (math.log(2) + math.log(3)) / 2,
            "accuracy": 0.5,
            "rmse": math.sqrt((1 / 4 + 4 / 9) / 2),
        }
    )


def test_figures_that_are_not_defined_are_none():
    assert evaluate(Starter(), log_of("aa", [True, True]))["auc"] is None
    assert evaluate(Starter(), log_of("", []))["log_loss"] is None
