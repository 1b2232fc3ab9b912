"""Which container a file is, and which of its lines is the header."""

import lzma
import re
import sys
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

from fastexcel import FastExcelError

from ingest.containers import parquet, workbook
from ingest.containers.delimited import open_delimited
from ingest.containers.encoding import ADVICE, check_cells
from ingest.containers.records import is_json, open_records
from ingest.containers.source import COMPRESSIONS, Source, open_file
from ingest.containers.table import OPTIONAL, Batches, Table
from ingest.fields.columns import OF_A_BANK, OF_SKILLS, USUAL, key
from ingest.formats import datashop, headers
from ingest.problems import FileError
from ingest.report import ReadReport

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError

_KNOWN_NAMES = {
    name
    for fields in (USUAL, OF_A_BANK, OF_SKILLS, datashop.NAMES)
    for tiers in fields.values()
    for name in " ".join(tiers).split()
}
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1f]")
_DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, ZstdError, BadZipFile, FastExcelError)


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise FileError(f"its text cannot be decoded. {ADVICE}") from None
    except _DAMAGED as error:
        cause = str(getattr(error, "strerror", None) or error).partition("\n")[0]
        raise FileError(f"cannot read it: {cause}.") from None


def is_plain_text(path: Path) -> bool:
    """Told without unpacking anything."""
    with open_file(path) as file:
        return not file.read(8).startswith((*COMPRESSIONS, parquet.MAGIC, *workbook.MAGIC))


def is_text(source: Source) -> bool:
    return not source.start.startswith((parquet.MAGIC, *workbook.MAGIC))


def open_table(source: Source, report: ReadReport) -> Table:
    given = {key(part) for name in report.options.columns.values() for part in name.split("+")}
    score = partial(headers.likeness, (_KNOWN_NAMES | given) - {""})
    if source.start.startswith(parquet.MAGIC):
        return parquet.open_parquet(source)
    if source.start.startswith(workbook.MAGIC):
        report.untyped = report.workbook = True
        return workbook.open_workbook(source, score, report)
    if not "".join(source.top).strip():
        raise FileError("the file is empty.")
    # A stray one may lie in a cell, but binary data and UTF-16 are full of them.
    if len(_CONTROLS.findall(top := "".join(source.top)[:2000])) > max(10, len(top) / 25):
        raise FileError(
            "it is binary data, and no table. If it is UTF-16 without a byte-order mark, give "
            "--encoding utf-16-le or utf-16-be."
        )
    report.untyped = not is_json(source)
    table = open_delimited(source, score) if report.untyped else open_records(source)
    if any("\0" in name for name in table.header):
        raise FileError(f"line {table.header_line} holds NUL bytes, so this is no table.")
    return replace(table, batches=partial(_decoded_batches, table))


def _decoded_batches(table: Table, wanted: Mapping[str, int]) -> Batches:
    names = {column: table.header[at] for column, at in wanted.items() if OPTIONAL not in column}
    return (check_cells(cells, names) for cells in table.batches(wanted))
