"""Bytes that are not text in a file's encoding. They do harm only in a column that is read."""

import codecs
import re
from collections.abc import Iterable, Mapping
from typing import IO

import polars as pl

from ingest.problems import UNDECODED, FileError, quoted

# The name of the error handler that puts `UNDECODED` in place of such bytes.
MARK_ERRORS = "ktserve-mark"
codecs.register_error(MARK_ERRORS, lambda error: (UNDECODED, error.end))

ADVICE = (
    "Name the file's encoding with --encoding, such as windows-1252 (Western European), "
    "windows-1250 (Central European) or windows-1251 (Cyrillic), or save it in UTF-8."
)
# The mark of UTF-32 starts with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_WORD_BEYOND_ASCII = re.compile(r"[A-Za-z]{0,10}[^\x00-\x7f]\w{0,10}")


def declared_encoding(start: bytes) -> str | None:
    return next((name for mark, name in _BYTE_ORDER_MARKS.items() if start.startswith(mark)), None)


def refuse_utf8(file: IO[bytes], encoding: str) -> None:
    """Most encodings decode any bytes, but their text is hardly ever valid UTF-8 by chance."""
    if codecs.lookup(encoding).name.startswith("utf-8"):
        return
    example = None
    try:
        for text in codecs.iterdecode(iter(lambda: file.read(1 << 20), b""), "utf-8"):
            if "\0" in text:  # UTF-16, or no text at all
                return
            example = example or (None if text.isascii() else _WORD_BEYOND_ASCII.search(text))
    except UnicodeDecodeError:
        return
    if example:
        misread = example[0].encode().decode(encoding, "replace")
        raise FileError(
            f"it is in UTF-8, and {encoding} would turn {quoted(example[0])} into "
            f"{quoted(misread)}. Leave out --encoding."
        )


def beyond_ascii(texts: pl.Series) -> pl.Series:
    """Several times as fast as a search."""
    return texts.str.len_bytes() != texts.str.len_chars()


def check_cells(cells: pl.DataFrame, names: Mapping[str, str]) -> pl.DataFrame:
    """Gives the cells back. `names` has the file's name for each column to check."""
    suspects = (column for column in names if beyond_ascii(cells[column]).any())
    marked = {column: pl.col(column).str.contains(UNDECODED, literal=True) for column in suspects}
    if marked and cells.select(pl.any_horizontal(marked.values()).any()).item():
        row = cells.filter(pl.any_horizontal(marked.values())).row(0, named=True)
        column = next(column for column in names if UNDECODED in (row[column] or ""))
        raise _undecoded(f"line {row['line']}, column {quoted(names[column])[1:-1]}", row[column])
    return cells


def check_header(names: Iterable[str], line: int) -> None:
    for name in names:
        if UNDECODED in name:
            raise _undecoded(f"line {line}", name)


def _undecoded(place: str, text: str) -> FileError:
    return FileError(f"{place}: {quoted(text)} has bytes that cannot be decoded. {ADVICE}")
