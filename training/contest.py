"""A log, divided between training a new model and judging it, alike in a service and a backtest."""

from collections.abc import Iterator

import polars as pl

from ingest.log import Log
from models.interface import Model
from models.live.model import Live
from models.live.refit import History
from training.data.holdout_rule import is_held_out
from training.promotion import Verdict, judge, withheld

# A column that numbers a log's answers from 0. It rises within each learner's.
ARRIVAL = "arrival"


class Contest:
    def __init__(self, log: Log, served: Live, served_saw: pl.Expr) -> None:
        """`served_saw` holds for the answers that existed when the served model was trained."""
        learners = log.answers["learner_id"].unique().to_list()
        held_out = pl.col("learner_id").is_in(list(filter(is_held_out, learners)))
        self._log, self._served = log, served
        # Without live estimates, only training can teach the latest answers.
        self.cutoff = len(log.answers) - (withheld(len(log.answers)) if served.estimates else 0)
        last_seen = log.answers.select(pl.col(ARRIVAL).filter(served_saw & ~held_out).max()).item()
        self.cutoff = max(self.cutoff, 0 if last_seen is None else last_seen + 1)
        self._seen = ~held_out & (pl.col(ARRIVAL) < self.cutoff)

    def to_train_on(self) -> Log:
        return self._log.filter(self._seen)

    def judge(self, candidate: Model) -> Verdict:
        unseen = self._log.filter(~self._seen.all().over("learner_id"))
        return judge(
            self._served,
            candidate,
            self.to_train_on().histories(),
            list(_histories(unseen, self._seen)),
        )


def _histories(log: Log, trained_on: pl.Expr) -> Iterator[History]:
    counts = log.answers.group_by("learner_id", maintain_order=True).agg(n=trained_on.sum())
    return map(History, log.histories(), counts["n"])
