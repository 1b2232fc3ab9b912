"""What passes from a container (how cells are stored) to a format (what they mean), and on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from training.log import ANSWERS

Progress = Callable[[int], None]

ROWS = pl.Schema({"line": pl.UInt32(), **ANSWERS, "event_id": pl.String(), "metadata": pl.String()})


@dataclass(frozen=True)
class Table:
    """A header, and the cells below it.

    `batches` takes a name for each wanted column's position. It yields those columns as trimmed
    text, null where empty, with each row's `line`.
    """

    header: list[str]
    header_line: int
    encoding: str
    batches: Callable[[dict[str, int]], Iterator[pl.DataFrame]]


@dataclass(frozen=True)
class Reading:
    """A file's checked answers, in the file's order, with the columns of `ROWS`.

    `metadata` is a JSON object with sorted keys. `skipped` counts the rows that hold no answer,
    and `repeats` those that repeat an earlier row's event. `notes` say what was assumed.
    """

    rows: pl.DataFrame
    skipped: int = 0
    repeats: int = 0
    notes: tuple[str, ...] = ()
