"""Parts of a log, by its `fold` column."""

from dataclasses import replace

import numpy as np
import polars as pl

from ingest.log import Log
from models.errors import UserError

SEEDED_FOLDS = 5
_MIN_FOLDS = 3


def folds_of(log: Log) -> list[int]:
    return log.answers["fold"].drop_nulls().unique().sort().to_list()


def with_folds(log: Log, seed: int) -> Log:
    """The log with each learner in one fold: by its own column, or else dealt out at random."""
    if folds_of(log):
        _check_folds(log)
        return log
    learners = log.answers["learner_id"].unique().sort()
    if len(learners) < SEEDED_FOLDS:
        raise UserError(
            f"Too little data: {SEEDED_FOLDS} folds need as many learners, "
            f"and the log has {len(learners)}."
        )
    dealt = np.random.default_rng(seed).permutation(len(learners)) % SEEDED_FOLDS + 1
    fold = pl.col("learner_id").replace_strict(learners, dealt, return_dtype=pl.Int32)
    return replace(log, answers=log.answers.with_columns(fold=fold))


def split_round(log: Log, fold: int) -> tuple[Log, Log, Log]:
    """The learners to train on, to stop on (the fold after `fold`) and to test on (`fold`)."""
    test, folds = only_fold(log, fold), folds_of(log)
    after = folds[(folds.index(fold) + 1) % len(folds)]
    return without_fold(without_fold(log, fold), after), only_fold(log, after), test


def only_fold(log: Log, fold: int) -> Log:
    return log.filter(_in_fold(log, fold))


def without_fold(log: Log, fold: int) -> Log:
    return log.filter(~_in_fold(log, fold))


def check_fold(log: Log, fold: int) -> None:
    folds = folds_of(log)
    if fold not in folds:
        has = f"Its folds are {', '.join(map(str, folds[:20]))}" if folds else "It has no folds"
        raise UserError(f"The log has no fold {fold}. {has}.")


def check_learners_whole(log: Log, fold: int) -> None:
    """A fold is tested on by itself, so none of its learners may have answers outside it."""
    inside = _in_fold(log, fold)
    sides = log.answers.group_by("learner_id").agg(divided=inside.any() & ~inside.all())
    if divided := sides["divided"].sum():
        raise UserError(
            f"{divided:,} of the learners have answers both in fold {fold} and outside it, so a "
            "model would be tested on learners that it was trained on. Give each learner one fold."
        )


def _in_fold(log: Log, fold: int) -> pl.Expr:
    check_fold(log, fold)
    return pl.col("fold").eq_missing(fold)


def _check_folds(log: Log) -> None:
    way_out = f"or remove the column to get {SEEDED_FOLDS} seeded folds."
    if missing := log.answers["fold"].null_count():
        raise UserError(f"The fold is empty for {missing:,} of the answers. Fill it in, {way_out}")
    spans = log.answers.group_by("learner_id").agg(pl.col("fold").n_unique())["fold"]
    if divided := (spans > 1).sum():
        raise UserError(
            f"{divided:,} of the learners have answers in several folds, so a model would be "
            f"tested on learners that it was trained on. Give each learner one fold, {way_out}"
        )
    if (count := len(folds_of(log))) < _MIN_FOLDS:
        raise UserError(
            f"A round needs {_MIN_FOLDS} folds, to train, stop and test on, and the log has "
            f"{count}. Add more, {way_out}"
        )
