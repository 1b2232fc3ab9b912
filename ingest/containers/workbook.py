"""The container of Excel and OpenDocument sheets."""

from collections.abc import Mapping
from io import BytesIO
from zipfile import ZipFile

import fastexcel
import polars as pl

from ingest.containers.source import Source
from ingest.containers.table import (
    BATCH,
    HEADER_WITHIN,
    Batches,
    HeaderScore,
    Table,
    untyped,
)
from ingest.problems import FileError, listed, quoted
from ingest.report import ReadReport

MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MAX_BYTES = 1_000_000_000
_LIKELY_HEADER = 4


def open_workbook(source: Source, score: HeaderScore, report: ReadReport) -> Table:
    content = source.read(_MAX_BYTES)
    parts = ZipFile(BytesIO(content)).infolist() if content.startswith(MAGIC[0]) else []
    if sum(part.file_size for part in parts) > _MAX_BYTES:
        raise FileError(f"it unpacks to more than {_MAX_BYTES:,} bytes. Save it as CSV.")
    book, wanted = fastexcel.read_excel(content), report.options.sheet
    if wanted is not None and wanted not in book.sheet_names:
        raise FileError(f"no sheet is named {quoted(wanted)}. It has {listed(book.sheet_names)}.")
    tables = {
        name: _table(pl.DataFrame(sheet), score)
        for name in ([wanted] if wanted else book.sheet_names)
        if (sheet := book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")).height
    }
    if not tables:
        raise FileError("the file is empty.")
    likely = [name for name, table in tables.items() if score(table.header) >= _LIKELY_HEADER]
    if len(likely) > 1:
        raise FileError(f"the sheets {listed(likely)} all hold a table. Choose one with --sheet.")
    name = max(tables, key=lambda name: score(tables[name].header))
    if len(tables) > 1:
        report.note(f"Only the sheet {quoted(name)} was read.")
    return tables[name]


def _table(cells: pl.DataFrame, score: HeaderScore) -> Table:
    top = [[(cell or "").strip() for cell in row] for row in cells.head(HEADER_WITHIN).iter_rows()]
    at = max(range(len(top)), key=lambda row: score(top[row]))

    def batches(wanted: Mapping[str, int]) -> Batches:
        # A cell with only a time of day comes with the day before the spreadsheet's first.
        columns = (pl.nth(n).str.strip_prefix("1899-12-31 ").alias(k) for k, n in wanted.items())
        body = cells.select(columns).with_row_index("line", 1).slice(at + 1)
        return map(untyped, body.iter_slices(BATCH))

    return Table(top[at], at + 1, batches)
