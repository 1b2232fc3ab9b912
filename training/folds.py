"""Parts of a log, by its `fold` column."""

import polars as pl

from models.errors import UserError
from training.log import Log


def only_fold(log: Log, fold: int) -> Log:
    return log.filter(_in_fold(log, fold))


def without_fold(log: Log, fold: int) -> Log:
    return log.filter(~_in_fold(log, fold))


def _in_fold(log: Log, fold: int) -> pl.Expr:
    folds = log.answers["fold"].drop_nulls().unique().sort().to_list()
    if fold not in folds:
        has = f"Its folds are {', '.join(map(str, folds[:20]))}" if folds else "It has no folds"
        raise UserError(f"The log has no fold {fold}. {has}.")
    return pl.col("fold").eq_missing(fold)
