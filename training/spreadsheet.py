"""Users' text in a file that a spreadsheet may open."""

import polars as pl

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-][0-9]+(\.[0-9]+)?$"


def as_text(column: str) -> pl.Expr:
    """The column, with an apostrophe before any value that would be run as a formula."""
    value = pl.col(column)
    runs = value.str.contains(_FORMULA) & ~value.str.contains(_NUMBER)
    return pl.when(runs).then("'" + value).otherwise(value).alias(column)
