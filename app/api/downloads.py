"""A table as a file for a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from fastapi import Response

from app.api.turns import PiecewiseJson
from ingest.cells import escaped

ALSO_AS_CSV: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/csv": {"schema": {"type": "string"}}}}
}


def csv_response(
    name: str, columns: Sequence[str], rows: Iterable[Mapping[str, object]]
) -> Response:
    return Response(csv_piece(columns, rows), media_type="text/csv", headers=attachment(name))


def csv_piece(
    columns: Sequence[str], rows: Iterable[Mapping[str, object]], *, first: bool = True
) -> bytes:
    writer = csv.writer(file := io.StringIO())
    if first:
        writer.writerow(columns)
    writer.writerows([_cell(row[column]) for column in columns] for row in rows)
    # Without the byte-order mark, Excel would not read it as UTF-8.
    return file.getvalue().encode("utf-8-sig" if first else "utf-8")


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}.csv"'}


class PiecewiseCsv(PiecewiseJson):
    media_type = "text/csv"


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return int(value)
    return escaped(value) if isinstance(value, str) else value
