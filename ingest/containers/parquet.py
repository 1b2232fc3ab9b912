"""The container of Parquet. Its rows are numbered from 1."""

from collections.abc import Mapping
from io import BytesIO

import orjson
import polars as pl

from ingest.containers.source import Source
from ingest.containers.table import BATCH, OPTIONAL, Batches, Table, check_size
from ingest.problems import FileError

MAGIC = b"PAR1"
_MAX_PACKED_BYTES = 1_000_000_000
# A slice decodes its whole row groups, so it is larger than a batch.
_SLICE = 5 * BATCH


def open_parquet(source: Source) -> Table:
    with source.path.open("rb") as file:
        packed = file.read(len(MAGIC)) != MAGIC
    content = BytesIO(source.read(_MAX_PACKED_BYTES)) if packed else source.path
    rows = pl.scan_parquet(content, glob=False, hive_partitioning=False)
    size = _collect(rows.select(pl.len())).item()
    check_size(size)
    schema = rows.collect_schema()

    def batches(wanted: Mapping[str, int]) -> Batches:
        kinds = schema.dtypes()
        columns = {
            name: (_optional_text if OPTIONAL in name else _as_text)(pl.nth(at), kinds[at])
            for name, at in wanted.items()
        }
        for start in range(0, size, _SLICE):
            cells = _collect(rows.slice(start, _SLICE).select(**columns))
            yield from cells.with_row_index("line", start + 1).iter_slices(BATCH)

    return Table(schema.names(), 1, batches)


def _collect(rows: pl.LazyFrame) -> pl.DataFrame:
    try:
        return rows.collect()
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        if cause == "invalid utf8":
            cause = "a column holds bytes that are not text, such as UUIDs. Save it as text"
        raise FileError(f"cannot read it: {cause}.") from None


def _as_text(value: pl.Expr, kind: pl.DataType) -> pl.Expr:
    if kind.is_nested():
        return value.map_batches(_as_json, pl.String)
    if isinstance(kind, pl.Datetime) and kind.time_zone:
        return value.dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
    if kind.is_float():
        # pandas turns a column of whole numbers with a gap into floats.
        return value.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return value.cast(pl.String).replace("", None)


def _optional_text(value: pl.Expr, kind: pl.DataType) -> pl.Expr:
    """Some kinds of column cannot be cast to text, and none of those holds numbers or times."""
    if isinstance(kind, pl.Duration):
        return (value.dt.total_microseconds() / 1e6).cast(pl.String)
    if kind.is_numeric() or kind.is_temporal() or kind in (pl.String, pl.Categorical, pl.Enum):
        return _as_text(value, kind)
    return pl.when(value.is_not_null()).then(pl.lit(str(kind)))


def _as_json(values: pl.Series) -> pl.Series:
    texts = [None if v is None else orjson.dumps(v, default=str).decode() for v in values.to_list()]
    return pl.Series(texts, dtype=pl.String)
