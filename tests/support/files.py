"""Files for commands to read."""

import polars as pl


def write_log(log, path):
    """In the plain log format."""
    log.answers.with_columns(pl.col("skills").list.join("|")).write_csv(path)
    return path
