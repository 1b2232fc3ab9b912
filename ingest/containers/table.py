"""What passes from a container (how cells are stored) to a format (what they mean)."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

import polars as pl

from ingest.cells import BREAK, ESCAPES, FORMULA, NEEDS_APOSTROPHE, NOTHING
from ingest.problems import FileError

T = TypeVar("T")
Batches = Iterator[pl.DataFrame]
# How much a line looks like the header.
HeaderScore = Callable[[Sequence[str]], int]

MAX_ROWS = 50_000_000
HEADER_WITHIN = 50  # lines
BATCH = 50_000
# A wanted column whose name starts with this is never a reason to refuse a file.
OPTIONAL = "optional "


@dataclass(frozen=True)
class Table:
    """A header, and the cells below it.

    `batches` takes a name for each wanted column's position. It yields those columns as text, null
    where empty, with each row's `line`. Each call starts again at the top.
    """

    header: list[str]
    header_line: int
    batches: Callable[[Mapping[str, int]], Batches]


def untyped(cells: pl.DataFrame) -> pl.DataFrame:
    """The text that was meant, where a file has no way to mark it as text or as missing."""
    text = pl.exclude("line")
    cells = cells.with_columns(text.str.strip_chars())
    cells = cells.with_columns(pl.when(~text.is_in(NOTHING)).then(text).name.keep())
    marked = [column.name for column in cells.select(text) if column.str.contains("'").any()]
    return cells.with_columns(
        pl.col(marked)
        .str.replace_all(f"({BREAK})'({FORMULA})", "$1$2")
        .str.replace(r"(\s'*)'$", "$1")
        .str.replace(f"^'({NEEDS_APOSTROPHE})", "$1")
    )


def typed(text: pl.Expr) -> pl.Expr:
    """The cell that `untyped` reads as this text, and in which no spreadsheet sees a formula."""
    for pattern, replacement in ESCAPES:
        text = text.str.replace_all(pattern, replacement)
    return text


def frame(lines: Sequence[int], columns: Mapping[str, Sequence[str | None]]) -> pl.DataFrame:
    cells = pl.DataFrame(dict(columns), dict.fromkeys(columns, pl.String))
    return cells.with_columns(line=pl.Series(lines, dtype=pl.UInt32))


def in_batches(items: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def check_size(rows: int) -> None:
    if rows > MAX_ROWS:
        raise FileError(f"it has more than {MAX_ROWS:,} lines. Split it.")
