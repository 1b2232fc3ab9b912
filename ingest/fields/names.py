"""The learners' names in a file's rows."""

import polars as pl

from ingest.fields.ids import as_meant
from ingest.people import headed
from ingest.report import ReadReport


def names_in(rows: pl.DataFrame, report: ReadReport) -> dict[str, str]:
    """Each learner's last one. A column called only `Name` may be a quiz's or a question's."""
    if "learner_name" not in rows:
        return {}
    pairs = rows.select("learner_id", "learner_name").unique(keep="last", maintain_order=True)
    pairs = as_meant(pairs, report).drop_nulls().cast(pl.String)
    names = dict(pairs.iter_rows())
    source = report.columns["learner_name"]
    if headed([source], "name") and "learner_name" not in report.options.columns:
        one_each = len(pairs) < 1.5 * len(names) and 2 * len(set(names.values())) >= len(names)
        if not one_each:
            del report.columns["learner_name"]
            report.note(f"The column {source} is left out, as it does not name each learner.")
            return {}
    return names
