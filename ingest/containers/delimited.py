"""The container of CSV and its kin.

Polars reads a file for as long as each line is one well-formed row. The `csv` module takes over
from there: it is slower, but knows the line of a fault, and of a row after cells that span lines.
"""

import csv
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ingest.containers.source import MAX_LINE_LENGTH, Source
from ingest.containers.table import (
    BATCH,
    Batches,
    HeaderScore,
    Table,
    check_size,
    frame,
    in_batches,
    untyped,
)
from ingest.problems import FileError, quoted

if TYPE_CHECKING:
    from _csv import Reader

_BLOCK = 4_000_000  # characters
_MAX_COLUMNS = 100_000
# Cells that rows leave off their ends are filled in, which costs time and memory.
_MAX_MISSING, _MISSING_A_LINE = 5_000_000, 100
_SEPARATORS = ",;\t|"


def open_delimited(source: Source, score: HeaderScore) -> Table:
    """The table under the line, split at the separator, that `score` likes best."""
    csv.field_size_limit(MAX_LINE_LENGTH)
    candidates = (
        (number, separator, _split(line, separator))
        for number, line in enumerate(source.top, 1)
        for separator in _SEPARATORS
        if line.strip()
    )
    number, separator, header = max(candidates, key=lambda found: score(found[2]))
    # A name in quotes may go on over further lines.
    reader = _reader(source, separator, number - 1)
    with suppress(csv.Error):
        header = _trimmed(next(reader))
    if len(header) > _MAX_COLUMNS:
        raise FileError(f"line {number} has more than {_MAX_COLUMNS:,} columns.")
    end = number - 1 + reader.line_num
    batches = partial(_batches, source, separator, end, header)
    return Table(header, number, lambda wanted: _read_ahead(batches(wanted)))


def _read_ahead(batches: Batches) -> Batches:
    """The next batch is split into cells on another core while this one is checked."""
    # The thread ends once its executor is freed. `with` would join it, which can deadlock when the
    # garbage collector closes a generator that was left unfinished.
    thread = ThreadPoolExecutor(1)
    coming = thread.submit(lambda: next(batches, None))
    while (cells := coming.result()) is not None:
        coming = thread.submit(lambda: next(batches, None))
        yield cells


def _reader(source: Source, separator: str, skip: int) -> "Reader":
    lines = islice(source.lines(), skip, None)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _split(line: str, separator: str) -> list[str]:
    return _trimmed(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))


def _trimmed(names: list[str]) -> list[str]:
    names = [name.strip() for name in names]
    while names and not names[-1]:
        names.pop()
    return names


def _batches(
    source: Source, separator: str, offset: int, header: list[str], wanted: Mapping[str, int]
) -> Batches:
    with source.text() as text:
        for _ in range(offset):
            text.readline()
        while block := text.read(_BLOCK) + text.readline(MAX_LINE_LENGTH):
            regular = _regular(block, separator, len(header))
            if regular is None:
                break
            picked = regular.select(pl.nth(at).alias(name) for name, at in wanted.items())
            yield untyped(picked.with_row_index("line", offset + 1))
            offset += len(regular)
            check_size(offset)
        else:
            return
    records = _records(source, separator, offset, len(header), list(wanted.values()))
    for batch in in_batches(records, min(BATCH, 20 * BATCH // len(wanted))):
        *columns, lines = zip(*batch, strict=True)
        yield untyped(frame(lines, dict(zip(wanted, columns, strict=True))))


def _regular(block: str, separator: str, width: int) -> pl.DataFrame | None:
    if "\r" in block:
        block = block.replace("\r\n", "\n")
    header = separator.join(map(str, range(width)))
    data = f"{header}\n{block}".encode()
    # Of each line, the position of the line break before it.
    starts = np.flatnonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n"))
    longest = np.diff(starts, append=len(data)).max()
    if len(starts) * width > _BLOCK + len(block) or longest >= MAX_LINE_LENGTH - 2:
        return None
    if '"' in block or "\r" in block:
        cell = rf'(?:"(?:[^"\r\n]|"")*"|[^"\r\n{separator}]*)'
        if not pl.Series([block]).str.contains(rf"^{cell}(?:[{separator}\n]{cell})*$").item():
            return None
    try:
        cells = pl.read_csv(data, separator=separator, infer_schema=False)
    except pl.exceptions.PolarsError:
        return None
    return cells if len(cells) == len(starts) else None


def _records(
    source: Source, separator: str, offset: int, width: int, positions: list[int]
) -> Iterator[tuple[str | int, ...]]:
    """Each row's cells at `positions`, and the line on which it starts."""
    reader, pick, line = _reader(source, separator, offset), itemgetter(*positions, -1), offset + 1
    missing = 0
    try:
        for row in reader:
            if len(row) < width:
                if (missing := missing + width - len(row)) > _MAX_MISSING + _MISSING_A_LINE * line:
                    raise FileError(
                        f"line {line}: most lines fall far short of the header's {width:,} columns."
                    )
                row += [""] * (width - len(row))
            elif len(row) > width and (extra := "".join(row[width:]).strip()):
                raise FileError(
                    f"line {line}: {quoted(extra)} lies beyond the header's {width} columns. "
                    f"Put quotes around a value that holds {separator!r}."
                )
            yield pick([*row, line])
            line = offset + reader.line_num + 1
    except csv.Error as error:
        cause = f"a quote is misplaced or never closed ({error})"
        if "field limit" in str(error):
            cause = f"a cell is over {MAX_LINE_LENGTH:,} characters, or its quote is never closed"
        raise FileError(f"line {line}: {cause}.") from None
