"""Files of answers, read into a `Log`."""

from pathlib import Path

import polars as pl

from training.log import Log


def read_log(path: Path) -> Log:
    rows = pl.read_csv(path, infer_schema=False)
    parsers = {
        "correct": pl.col("correct") == "1",
        "skills": pl.col("skills").str.split("|"),
        "timestamp": pl.col("timestamp").str.to_datetime(time_zone="UTC"),
    }
    return Log.from_rows(rows.with_columns(parsers[name] for name in parsers if name in rows))
