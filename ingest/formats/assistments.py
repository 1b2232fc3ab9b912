"""The ASSISTments data sets of 2009, 2012 and 2017."""

from collections.abc import Sequence

import orjson
import polars as pl

from ingest.containers.table import Batches, Table
from ingest.fields import columns
from ingest.fields.columns import USUAL
from ingest.fields.values import mapped, number
from ingest.report import ReadReport

# The columns that tell an edition, and its fields.
_EDITIONS = {
    "2009": (
        "orderid userid problemid correct",
        {"learner_id": "userid", "event_id": "orderid", "order": "orderid", "skills": "skillname"},
    ),
    "2012": (
        "problemlogid userid problemid correct starttime original",
        {"learner_id": "userid", "timestamp": "starttime", "skills": "skill"},
    ),
    "2017": (
        "studentid problemid correct starttime original actionnum",
        {"learner_id": "studentid", "timestamp": "starttime", "order": "actionnum"}
        | {"skills": "skill"},
    ),
}
_COMMON = {"question_id": "problemid", "score": "correct", "original": "original"}
_SKILLS = ("skillname", "skillid")
_ITS_OWN = ("original", "assistmentid", "msfirstresponse")


def edition(table: Table) -> str | None:
    year = next((year for year, (keys, _) in _EDITIONS.items() if columns.has(table, keys)), None)
    # Any platform may use the names that tell 2009.
    others = set(map(columns.key, table.header)) - {*_EDITIONS["2009"][0].split(), *_SKILLS, ""}
    return None if year == "2009" and others and others.isdisjoint(_ITS_OWN) else year


def read_assistments(table: Table, year: str, report: ReadReport) -> Batches:
    report.format, report.row_a_skill = f"ASSISTments {year}", True
    names: dict[str, Sequence[str]] = {"timestamp": USUAL["timestamp"], "skills": ("skill",)}
    for field, name in (_COMMON | _EDITIONS[year][1]).items():
        names[field] = (name, *names.get(field, ()))
    if "skills" not in report.options.columns:
        names["skill_id"] = ("skillid",)
    found = columns.find(table, names, report)
    columns.require(table, found, ["correct" if "correct" in found else "score"])
    if year == "2012":  # It has this column twice.
        found.setdefault("event_id", [list(map(columns.key, table.header)).index("problemlogid")])
    in_seconds = year == "2017" or "duration_seconds" in report.options.columns
    extras = {"duration_seconds": "timetaken" if in_seconds else "msfirstresponse"}
    found = columns.with_extras(table, found, extras | {"hints": "hintcount"}, report)
    columns.note_unused(table, found, report)
    skill_names = _skill_names(table, found)

    def tags(ids: str) -> str:
        # The corrected 2009 file has one row an answer, with ids such as 1_13 and just one name.
        parts = ids.replace(",", "_").split("_")
        return orjson.dumps([skill_names.get(part, part) for part in parts]).decode()

    for cells in columns.read(table, found, report):
        if "original" in found and not report.options.scaffolding:
            scaffolding = number(pl.col("original")) == 0
            cells = report.skip(cells, scaffolding, "scaffolding, which --scaffolding keeps")
        if "duration_seconds" in found and not in_seconds:
            seconds = number(pl.col("duration_seconds")) / 1000
            cells = cells.with_columns(duration_seconds=seconds.cast(pl.String))
        if "skills" in found:
            cells = cells.with_columns(pl.col("skills").replace("noskill", None))
        if "skill_id" in found:
            named = cells.select(pl.col("^skills$"))
            cells = cells.with_columns(skills=pl.coalesce(mapped(cells["skill_id"], tags), *named))
        yield cells


def _skill_names(table: Table, found: columns.Positions) -> dict[str, str]:
    names: dict[str, str] = {}
    if "skill_id" in found and "skills" in found:
        for cells in table.batches({"id": found["skill_id"][0], "name": found["skills"][0]}):
            pairs = cells.select("id", "name").drop_nulls().unique("id", keep="first")
            names = dict(pairs.iter_rows()) | names
    return names
