"""An `event_id` counts once for its learner, however often a file repeats it."""

from dataclasses import replace

import polars as pl

from training.readers.problems import FileError, quoted
from training.readers.table import Reading

_EVENT = ("learner_id", "event_id")
_CONTENT = ("question_id", "correct", "timestamp", "skills", "metadata")


def without_repeats(reading: Reading) -> Reading:
    """Keep each event's first row. A repeat with other content is an error."""
    repeated = reading.rows.filter(
        pl.col("event_id").is_not_null() & pl.struct(_EVENT).is_duplicated()
    )
    firsts = repeated.unique(_EVENT, keep="first")
    pairs = repeated.join(firsts, on=_EVENT, suffix="_first").filter(
        pl.col("line") != pl.col("line_first")
    )
    differences = (
        pl.when(pl.col(name).ne_missing(pl.col(f"{name}_first"))).then(pl.lit(name))
        for name in _CONTENT
    )
    conflicts = pairs.select("line", "line_first", "event_id", pl.coalesce(differences))
    for line, first, event_id, column in conflicts.drop_nulls().sort("line").head(1).iter_rows():
        raise FileError(
            f"line {line}, column event_id: {quoted(event_id)} is also this learner's event on "
            f"line {first}, where the column {column} differs. Give each answer its own id."
        )
    rows = reading.rows.filter(~pl.col("line").is_in(pairs["line"].implode()))
    return replace(reading, rows=rows, repeats=len(pairs))
