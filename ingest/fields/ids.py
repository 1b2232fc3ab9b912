"""Ids that look like numbers, which programs rewrite in files that cannot mark them as text."""

import polars as pl

from ingest.cells import NUMBER_LIKE_ID, ROUNDED, WHOLE
from ingest.containers.encoding import beyond_ascii
from ingest.report import ReadReport

IDS = ("learner_id", "question_id", "event_id")
_LARGE_FLOAT = r"^[1-9](\.[0-9]+)?e\+(1[6-9]|[2-9][0-9])$"


def rounded(ids: pl.Expr, report: ReadReport) -> pl.Expr:
    """Whether an id was kept as a floating-point number, which has lost its last digits."""
    lost = ids.str.contains(f"^{ROUNDED}$" if report.untyped else _LARGE_FLOAT)
    if not report.workbook:
        return lost
    # A workbook's number comes with all the digits of its float. Of ids in text, few are floats.
    long = ids.str.contains("^[1-9][0-9]{15,30}$")
    value = ids.cast(pl.Float64, strict=False)
    exact = value.cast(pl.Int128, strict=False).cast(pl.String) == ids
    cut = exact & ((value >= 2**53) | ids.str.ends_with("0"))
    return lost | (long & cut.filter(long).all())


def marked(ids: pl.Expr) -> pl.Expr:
    """With an apostrophe before those that would be taken for rewritten ones."""
    return ids.str.replace(f"^{NUMBER_LIKE_ID}", "'$1")


def note_lookalikes(rows: pl.DataFrame, report: ReadReport) -> None:
    """Ids that differ in a no-break space, an invisible mark or a letter's width stay apart."""
    for name in IDS[:2]:
        ids = rows[name].unique().cast(pl.String)
        if not beyond_ascii(ids).any():
            continue
        looks = ids.str.normalize("NFKC").str.replace_all(r"\p{Cf}", "")
        for look in looks.filter(looks.is_duplicated()).sort().head(1):
            alike = rows.filter(pl.col(name).is_in(ids.filter(looks == look).to_list()))
            one, other, *_ = alike.unique(name, keep="first")["line"].sort()
            report.note(
                f"The {name} on line {one} and that on line {other} look alike, but count as two: "
                "they differ in a character such as a no-break space."
            )


def as_meant(rows: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    """pandas writes a column of whole numbers with a gap as 12.0, which must still be the id 12."""
    for name in IDS:
        if not report.untyped or name not in rows or not rows[name].count():
            continue
        ids = pl.col(name).cast(pl.String)
        column = rows[name].unique() if rows.schema[name] == pl.Categorical else rows[name]
        parts = list(column.to_frame().iter_slices(50_000))
        if all(part.select(ids.str.contains(f"^{WHOLE}$").all()).item() for part in parts):
            ids = ids.str.strip_suffix(".0")
            report.note(f"Every {name} ends in .0, which was dropped.")
        elif any(part.select(ids.str.starts_with("'").any()).item() for part in parts):
            ids = ids.str.replace(f"^'{NUMBER_LIKE_ID}", "$1")
        else:
            continue
        rows = rows.with_columns(ids.cast(rows.schema[name]))
    return rows
