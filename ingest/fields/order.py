"""The order of a learner's rows, where their times do not give it."""

import polars as pl

from ingest.problems import FileError, quoted
from ingest.read_options import RowOrder
from ingest.report import SECOND, ReadReport

# Rows are compared within parts of this size, which bounds memory and still shows a file's habit.
_PART = 100_000


def in_order(rows: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    if report.options.row_order == RowOrder.NEWEST_FIRST:
        rows = rows.reverse()
    return rows.sort("order", maintain_order=True) if "order" in rows else rows


def check_order(rows: pl.DataFrame, report: ReadReport) -> None:
    """Raise if the rows' own order matters, and the file gives reason to doubt it."""
    if not report.any_table or report.options.row_order or "order" in report.columns:
        return
    timed = rows["timestamp"].count() > 0
    if timed and report.grain == SECOND:
        return
    if "place" in rows:
        back = pl.col("place").diff().over("learner_id", "timestamp") < 0
        for line in (n for part in rows.iter_slices(_PART) for n in part.filter(back)["line"]):
            raise FileError(
                f"line {line}: the rows are not in the order of {quoted(report.place)}. Sort by "
                f"it with --column {quoted(f'order={report.place}')}, or keep their order with "
                "--row-order oldest-first."
            )
    if timed and _is_newest_first_with_ties(rows):
        raise FileError(
            "the newest answers come first, and some of a learner's share a date or minute. "
            "Say how those are listed, with --row-order newest-first or oldest-first."
        )


def _is_newest_first_with_ties(rows: pl.DataFrame) -> bool:
    step = pl.col("timestamp").to_physical().diff().sign().cast(pl.Int8)
    own, overall = (
        {n for part in rows.iter_slices(_PART) for n in part.select(signs).to_series()}
        for signs in (steps.drop_nulls().unique() for steps in (step.over("learner_id"), step))
    )
    return own == {-1, 0} or (own == {0} and overall - {0} == {-1})
