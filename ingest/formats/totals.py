"""The check of the marks that were read from a wide table against the file's own totals."""

from math import inf

import polars as pl

from ingest.fields.values import each_once, is_percentage, number, score_of
from ingest.formats.headers import POINTS, split_maximum
from ingest.problems import FileError, listed, quoted
from ingest.report import ReadReport

HEADER_ADVICE = "write each question's maximum in its column's name, as in 'Q1 (2 pts)'"
_EXACT = 1e-6
_ONE = pl.lit(1.0)


def half_a_step(text: pl.Expr) -> pl.Expr:
    """The most by which rounding to the written decimals has changed a number."""
    return 0.5 * 0.1 ** text.str.extract(r"[.,](\d+)").str.len_chars().fill_null(0)


def sums(cells: pl.DataFrame) -> pl.DataFrame:
    """For each row of the file, what its marks add up to, beside the totals that it states."""
    mark, most = pl.col("mark"), pl.col("most")
    cells = cells.with_columns(
        mark=each_once(cells["score"], score_of),
        most=each_once(cells["max_score"], number).fill_null(1),
    ).with_columns(mark=pl.when(is_percentage(pl.col("score"))).then(mark * most).otherwise(mark))
    if "rounding" not in cells:
        cells = cells.with_columns(
            rounding=each_once(cells["score"], half_a_step) * (mark % 1 != 0)
        )
    return cells.group_by("line", maintain_order=True).agg(
        pl.col("^(total|possible)$").first(),
        ours=mark.sum(),
        right=(mark >= most).sum(),
        rounding=pl.col("rounding").filter(mark.is_not_null()).sum(),
        of_all=most.sum(),
        of_marked=most.filter(mark.is_not_null()).sum(),
    )


def check(
    rows: pl.DataFrame, left_out: list[str], report: ReadReport, *, adjusted: bool, assumed: bool
) -> None:
    """Raise unless the totals are the marks' sum, on one scale, or the number that are right.

    Where a teacher may have `adjusted` totals, most must agree. `assumed` maxima must add up too.
    """
    name, text = report.columns["total"], pl.col("total")
    written = text.str.extract(rf"^(-?{POINTS})\s*(?:%|/.*)?$")
    maxima = [text.str.extract(r"/\s*(.*)"), pl.lit(split_maximum(name)[1], pl.String)]
    rows = rows.with_columns(
        theirs=number(written),
        step=half_a_step(written).min(),
        stated=number(pl.coalesce(*rows.select("^possible$").columns, *maxima)),
    ).drop_nulls("theirs")
    ours, theirs, stated, step = map(pl.col, ("ours", "theirs", "stated", "step"))

    def differing(
        value: pl.Expr, scale: pl.Expr = _ONE, most: pl.Expr | float = inf, by: pl.Expr = step
    ) -> pl.DataFrame:
        # A total may be kept from falling below 0, or from passing its maximum.
        gap = (value * scale).clip(0, most) - theirs.clip(0, most)
        return rows.remove(gap.abs() <= by + pl.col("rounding") * scale + _EXACT)

    wholes = pl.col("of_all"), pl.col("of_marked").clip(_EXACT)
    # A total above its stated maximum has extra credit, or is on another scale.
    top = pl.max_horizontal(stated.fill_null(inf), theirs)
    readings = [differing(ours, most=top), differing(pl.col("right"))]
    readings += [differing(ours, stated / whole, top) for whole in wholes]
    if (rows["step"] < 0.5).all():  # A share has decimals.
        readings += [differing(ours, 1 / whole) for whole in wholes]
    # A percentage may be cut off, and not rounded. A whole one may be written as 33.0.
    cut = pl.when((theirs % 1 == 0).all()).then(1).otherwise(2 * step)
    readings += [differing(ours, 100 / whole, top.clip(100), cut) for whole in wholes]
    # Any other scale takes more evidence, and must be fine enough to show one point.
    if rows.filter(ours > 0)["ours"].n_unique() > 2:
        readings.append(differing(ours, (theirs.sum() / ours.sum()).clip(2 * step)))
    misfits = min(readings, key=len)
    if len(misfits) > adjusted * len(rows) / 2:
        line, own, total = misfits.select("line", "ours", "total").row(0)
        unread = (
            f"Columns left out: {listed(left_out, 30)}. If one is a question, {HEADER_ADVICE}. "
        )
        raise FileError(
            f"line {line}: the marks that were read add up to {own:g}, but {quoted(name)} is "
            f"{quoted(total)} ({len(misfits):,} of {len(rows):,} rows differ). "
            f"{unread if left_out else ''}"
            "If the cells are the learners' replies, or a question is missing, download a report "
            "with each question's marks. Only if they are marks, and that column is not meant to "
            "be their sum, give --column total="
        )
    if len(misfits):
        report.note(f"{quoted(name)} is not the sum of the marks in {len(misfits):,} of the rows.")
    if assumed and readings[0].is_empty():
        beyond = rows.filter(*((stated - whole).abs() > _EXACT for whole in wholes))
        for line, own, most in beyond.select("line", "of_all", "stated").head(1).iter_rows():
            raise FileError(
                f"line {line}: the total is out of {most:g}, but the questions' maxima add up to "
                f"{own:g}. In the file, {HEADER_ADVICE}."
            )
