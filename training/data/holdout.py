"""A log's parts: to train on, to decide when to stop, and held out."""

import polars as pl

from ingest.log import Log
from training.data.holdout_rule import is_held_out, learner_hash

# Past this many, more learners would slow every epoch and not change when to stop.
_MAX_STOPPING_LEARNERS = 5000


def held_out(log: Log) -> Log:
    """About a tenth of the learners: the same ones, however the log grows."""
    return log.filter(_among([learner for learner in _learners(log) if is_held_out(learner)]))


def split(log: Log) -> tuple[Log, Log]:
    """The learners that are not held out: those to train on, and a tenth to stop early on."""
    learners = sorted((each for each in _learners(log) if not is_held_out(each)), key=learner_hash)
    # Two or three learners would stop a small class at random, so it gives up a fifth.
    count = max(1, len(learners) // 10, min(len(learners) // 5, 20))
    count = min(count, _MAX_STOPPING_LEARNERS)
    return log.filter(_among(learners[count:])), log.filter(_among(learners[:count]))


def _learners(log: Log) -> list[str]:
    return log.answers["learner_id"].unique().to_list()


def _among(learners: list[str]) -> pl.Expr:
    return pl.col("learner_id").is_in(pl.Series(learners, dtype=pl.String).implode())
