"""The container of CSV and its kin: a text file, opened as batches of cells."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO

import chardet
import polars as pl

from training.readers.problems import FileError, quoted
from training.readers.table import Table

MAX_LINES = 50_000_000
MAX_LINE_LENGTH = 1_000_000
_HEADER_WITHIN = 50  # lines
_SEPARATORS = ",;\t|"
_BATCH = 20_000
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")


@contextmanager
def open_delimited(path: Path, score_header: Callable[[Sequence[str]], int]) -> Iterator[Table]:
    """Open the table under the line, split at the separator, that `score_header` likes best."""
    try:
        with _open_bytes(path) as file:
            encoding = _encoding(file)
            file.seek(0)
            lines = _lines(io.TextIOWrapper(file, encoding, newline=""))
            top = list(islice(lines, _HEADER_WITHIN))
            if not "".join(top).strip():
                raise FileError("the file is empty.")
            candidates = (
                (number, separator, _split(line, separator))
                for number, line in enumerate(top, 1)
                for separator in _SEPARATORS
            )
            number, separator, header = max(candidates, key=lambda found: score_header(found[2]))
            body = partial(_batches, chain(top[number:], lines), separator, number, len(header))
            yield Table(header, number, encoding, body)
    except UnicodeError:
        raise FileError("this is not text in a known encoding. Save it as CSV in UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise FileError(f"cannot read it: {getattr(error, 'strerror', None) or error}.") from None


def _open_bytes(path: Path) -> IO[bytes] | gzip.GzipFile:
    if path.exists() and not path.is_file():
        raise FileError("this is a folder or a pipe, not a file.")
    with path.open("rb") as file:
        compressed = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if compressed else path.open("rb")


def _encoding(file: IO[bytes] | gzip.GzipFile) -> str:
    # The first accent of a log may come after a million lines, so the sample leaves ASCII out.
    lines = islice(iter(partial(file.readline, 65_536), b""), MAX_LINES)
    sample = b"".join(islice((line for line in lines if not line.isascii()), 200))
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
    # Western text has no four accents in a row; ids in another script must not be garbled.
    if encoding is None or (encoding == "Windows-1252" and re.search(rb"[\x80-\xff]{4}", sample)):
        raise UnicodeError
    return encoding


def _lines(text: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(partial(text.readline, MAX_LINE_LENGTH), ""), 1):
        if len(line) == MAX_LINE_LENGTH:
            raise FileError(f"line {number} has {MAX_LINE_LENGTH:,} characters or more.")
        if number > MAX_LINES:
            raise FileError(f"it has more than {MAX_LINES:,} lines. Split it.")
        yield line


def _split(line: str, separator: str) -> list[str]:
    start = line[: csv.field_size_limit()]
    names = next(csv.reader([start], delimiter=separator, skipinitialspace=True))
    while names and not names[-1].strip():
        names.pop()
    return names


def _batches(
    lines: Iterator[str], separator: str, offset: int, width: int, wanted: dict[str, int]
) -> Iterator[pl.DataFrame]:
    records = _records(lines, separator, offset, width)
    while batch := list(islice(records, _BATCH)):
        cells = {name: [row[at] for _, row in batch] for name, at in wanted.items()}
        yield pl.DataFrame(cells, dict.fromkeys(wanted, pl.String)).with_columns(
            pl.all().str.strip_chars().replace("", None),
            line=pl.Series([line for line, _ in batch], dtype=pl.UInt32),
        )


def _records(
    lines: Iterator[str], separator: str, offset: int, width: int
) -> Iterator[tuple[int, list[str]]]:
    """Rows of at least `width` cells, with the line on which each starts."""
    # Unlike Polars's reader, this one knows the line of a row after cells that span lines.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = offset + 1
    try:
        for row in reader:
            if len(row) < width:
                row += [""] * (width - len(row))
            elif len(row) > width and (extra := "".join(row[width:]).strip()):
                raise FileError(
                    f"line {line}: {quoted(extra)} lies beyond the header's {width} columns. "
                    f"Put quotes around a value that holds {separator!r}."
                )
            yield line, row
            line = offset + reader.line_num + 1
    except csv.Error as error:
        raise FileError(f"line {line}: a quote is misplaced or never closed ({error}).") from None
