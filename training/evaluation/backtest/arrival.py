"""A log in the order in which its answers would have reached a service."""

from dataclasses import replace

import polars as pl

from ingest.log import Log, order_time
from training.contest import ARRIVAL
from training.evaluation.study import ROW


def in_arrival_order(log: Log) -> Log:
    """Number the answers by time, or else by their column `ROW`. They stay grouped by learner."""
    answers = log.answers.with_columns(order_time().alias("_time")).with_columns(
        pl.arg_sort_by("_time", ROW).arg_sort().alias(ARRIVAL),
    )
    return replace(log, answers=answers.drop("_time", ROW))


def between(log: Log, start: int, end: int) -> Log:
    return log.filter(pl.col(ARRIVAL).is_between(start, end, closed="left"))


def learners(log: Log) -> list[str]:
    """In the order of `log.histories()`."""
    return log.answers["learner_id"].unique(maintain_order=True).to_list()
