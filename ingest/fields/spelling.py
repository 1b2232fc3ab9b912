"""Ids in their one spelling, with a record of how the file wrote them."""

import polars as pl

from ingest.containers.encoding import beyond_ascii
from models.spelling import canonical, canonical_learner

# A JSON object of a row's ids that were written otherwise. Null if none was.
AS_WRITTEN = "as_written"
_RULES = {"learner_id": canonical_learner, "event_id": canonical, "question_id": canonical}


def respell(cells: pl.DataFrame) -> pl.DataFrame:
    respelt, written = [], []
    for name, rule in _RULES.items():
        if name not in cells:
            continue
        suspect = beyond_ascii(cells[name])
        if name == "learner_id":
            suspect |= cells[name].str.contains("@.*[A-Z]")
        ids = cells[name].filter(suspect).unique().to_list()
        if changes := {old: new for old in ids if (new := rule(old)) != old}:
            respelt.append(pl.col(name).replace(changes))
            written.append(pl.when(pl.col(name).is_in(list(changes))).then(name).alias(name))
    record = pl.lit(None, pl.String)
    if written:
        differs = pl.any_horizontal(each.is_not_null() for each in written)
        record = pl.when(differs).then(pl.struct(written).struct.json_encode())
    return cells.with_columns(*respelt, record.alias(AS_WRITTEN))


def as_written(rows: pl.DataFrame) -> pl.DataFrame:
    """Undoes `respell`."""
    record = pl.col(AS_WRITTEN).cast(pl.String)
    written = record.str.json_decode(pl.Struct(dict.fromkeys(_RULES, pl.String))).struct
    ids = (
        pl.coalesce(written[name], pl.col(name).cast(pl.String)).cast(rows.schema[name])
        for name in _RULES
        if name in rows
    )
    return rows.with_columns(*ids, pl.lit(None, pl.Categorical).alias(AS_WRITTEN))
