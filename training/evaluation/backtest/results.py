"""A backtest's figures: over the whole log, over parts of it, and as time goes on."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from ingest.log import Log
from training.contest import ARRIVAL
from training.evaluation.backtest.fsrs import FSRS, fsrs
from training.evaluation.backtest.mastery import check_mastery
from training.evaluation.backtest.run import Outcome
from training.evaluation.metrics import metrics

FIRST_ANSWERS = 2000
# A question or a learner is new until it has this many answers.
NEW = 10
PARTS = {
    "first_answers": f"The first {FIRST_ANSWERS:,} answers",
    "new_questions": f"New questions: the first {NEW} answers to each",
    "new_learners": f"New learners: the first {NEW} answers of each",
}
_PERIODS = 20
_MIN_PERIOD = 200


def results(log: Log, outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The first model's figures, under the keys of `evaluate`; every model's; and the checks."""
    answers = log.answers.sort(ARRIVAL)
    correct, before = answers["correct"].to_numpy(), pl.int_range(pl.len())
    parts = answers.select(
        first_answers=before < FIRST_ANSWERS,
        new_questions=before.over("question_id") < NEW,
        new_learners=before.over("learner_id") < NEW,
    )
    periods = min(max(len(correct) // _MIN_PERIOD, 1), _PERIODS)
    ends = np.linspace(0, len(correct), periods + 1).astype(int).tolist()

    def headline(outcome: Outcome) -> dict[str, Any]:
        figures = metrics(correct, outcome.probabilities)
        return figures | {"model_version": outcome.model_version, "scored": "all"}

    def details(outcome: Outcome) -> dict[str, Any]:
        chances = outcome.probabilities
        masks = {name: parts[name].to_numpy() for name in PARTS}
        return {
            **{name: metrics(correct[mask], chances[mask]) for name, mask in masks.items()},
            "over_time": [
                {"until": end} | metrics(correct[start:end], chances[start:end])
                for start, end in pairwise(ends)
            ],
            "retrainings": [each._asdict() for each in outcome.retrainings],
        }

    models = [{"name": each.name} | headline(each) | details(each) for each in outcomes]
    checks = {"reviews": _reviews(answers, outcomes), "mastery": check_mastery(log)}
    return headline(outcomes[0]) | {"models": models} | checks


def _reviews(answers: pl.DataFrame, outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    """Each model's figures, and FSRS's, on answers that repeat a question after a day or more."""
    repeated = answers.select(pl.len().over("learner_id", "question_id") > 1).to_series().to_numpy()
    seconds = pl.col("timestamp").dt.epoch("us") / 1e6
    rows = answers.filter(repeated).select("learner_id", "question_id", seconds, "correct")
    baseline = fsrs(rows.iter_rows())
    if not (spaced := ~np.isnan(baseline)).any():
        return []
    chances = {each.name: each.probabilities[repeated] for each in outcomes} | {FSRS: baseline}
    correct = rows["correct"].to_numpy()[spaced]
    return [{"name": name} | metrics(correct, own[spaced]) for name, own in chances.items()]
