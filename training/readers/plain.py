"""The plain log format: one row an answer, under a header that names the columns."""

import re
from collections.abc import Sequence
from datetime import datetime

import polars as pl

from training.readers.problems import FileError, quoted
from training.readers.table import ROWS, Progress, Reading, Table
from training.readers.times import read_times, settle_times
from training.readers.values import REQUIRED, read_values

_COLUMNS = [name for name in ROWS if name != "line"]
_SPELLINGS = {name.replace("_", ""): name for name in _COLUMNS} | {"skill": "skills"}


def score_header(names: Sequence[str]) -> int:
    """How many of the format's columns a line names."""
    return len({_column(name) for name in names} - {None})


def read_plain(table: Table, now: datetime, progress: Progress) -> Reading:
    positions = _positions(table)
    absent = [pl.lit(None, pl.String).alias(name) for name in _COLUMNS if name not in positions]
    values, times, skipped = [], [], 0
    for batch in table.batches(positions):
        cells = batch.filter(pl.any_horizontal(pl.col(*positions).is_not_null()))
        skipped += len(batch) - len(cells)
        if len(cells):
            cells = cells.with_columns(absent)
            values.append(read_values(cells))
            times.append(read_times(cells, now))
        progress(len(batch))
    if not values:
        raise FileError("there are no answers below the header.")

    timestamps, notes = settle_times(pl.concat(times))
    if ignored := [quoted(name) for name in table.header if name.strip() and not _column(name)]:
        notes.append(f"Columns left out: {', '.join(ignored)}.")
    if not table.encoding.lower().startswith("utf"):
        notes.append(f"The file is not in UTF-8, and was read as {table.encoding}.")
    rows = pl.concat(values).with_columns(timestamps).select(*ROWS)
    return Reading(rows, skipped, notes=tuple(notes))


def _column(name: str) -> str | None:
    return _SPELLINGS.get(re.sub(r"[\W_]", "", name).lower())


def _positions(table: Table) -> dict[str, int]:
    positions: dict[str, int] = {}
    for position, name in enumerate(table.header):
        if (column := _column(name)) and positions.setdefault(column, position) != position:
            raise FileError(f"line {table.header_line}: two columns are named {column}.")
    if missing := [name for name in REQUIRED if name not in positions]:
        raise FileError(
            f"no column is named {' or '.join(missing)}. Line {table.header_line} has "
            f"{', '.join(map(quoted, table.header[:12])) or 'nothing'}; a log needs a header with "
            f"{', '.join(REQUIRED)}."
        )
    return positions
