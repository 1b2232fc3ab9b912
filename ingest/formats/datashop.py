"""Student-step tables, from DataShop and from the KDD Cup 2010."""

import re

import orjson
import polars as pl

from ingest.containers.table import Batches, Table
from ingest.fields import columns
from ingest.fields.values import mapped
from ingest.ids import shortened
from ingest.problems import FileError, listed, quoted
from ingest.report import ReadReport

NAMES = {
    "learner_id": ("anonstudentid",),
    "question_id": ("problemname",),
    "step": ("stepname",),
    "correct": ("correctfirstattempt", "firstattempt"),
    "timestamp": ("firsttransactiontime", "stepstarttime"),
    "start": ("stepstarttime",),
    "sample": ("sample",),
}
_EXTRAS = {"duration_seconds": "stepdurationsec", "hints": "hints"}
_MODEL = re.compile(r"KC\s*[(\uff08](.+)[)\uff09]", re.IGNORECASE)
# DataShop adds these to every data set: one skill for all steps, and one for each.
_TRIVIAL_MODELS = ("singlekc", "uniquestep")


def is_datashop(table: Table) -> bool:
    return columns.has(table, "anonstudentid problemname stepname")


def read_steps(table: Table, report: ReadReport) -> Batches:
    report.format = "student-step table (DataShop, KDD Cup)"
    if columns.has(table, "transactionid") or columns.has(table, "attemptatstep"):
        raise FileError(
            "this is DataShop's export by transaction. Use its student-step export, which has "
            "one row for each first attempt."
        )
    found = columns.find(table, NAMES, report)
    columns.require(table, found, ["correct"])
    if "skills" not in report.options.columns:
        found |= _skill_model(table, report)
    found = columns.with_extras(table, found, _EXTRAS, report)
    samples: set[str] = set()
    answered = False
    for cells in columns.read(table, found, report):
        optional = found.keys() & {"correct", "timestamp", "start", "skills", *_EXTRAS}
        cells = cells.with_columns(pl.col(optional).replace(".", None))
        samples.update(cells["sample"].drop_nulls().unique() if "sample" in found else ())
        if len(samples) > 1:
            raise FileError(f"the samples {listed(sorted(samples))} may share steps. Export one.")
        outcome = pl.col("correct").str.to_lowercase()
        unmarked = outcome.is_null() | outcome.is_in(["unknown", "study"])
        cells = report.skip(cells, unmarked, "without an outcome")
        answered = answered or len(cells) > 0
        yield _answers(cells.with_columns(outcome.replace("hint", "0")), report)
    if not answered:
        raise FileError("the file has no outcomes, as in the KDD Cup's test files.")
    report.note("A step's first attempt is its answer, and asking for a hint counts as wrong.")


def _answers(cells: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    if "question_id" not in report.options.columns:
        report.columns["question_id"] = "Problem Name+Step Name"
        steps = cells.select(pl.col("question_id") + " / " + pl.col("step").fill_null(""))
        cells = cells.with_columns(question_id=mapped(steps.to_series(), shortened))
    if "timestamp" in cells and "start" in cells:
        cells = cells.with_columns(timestamp=pl.coalesce("timestamp", "start"))
    return cells.with_columns(skills=mapped(cells["skills"], _tags)) if "skills" in cells else cells


def _tags(text: str) -> str:
    return orjson.dumps([shortened(skill.strip()) for skill in text.split("~~")]).decode()


def _skill_model(table: Table, report: ReadReport) -> columns.Positions:
    matches = enumerate(map(_MODEL.fullmatch, table.header))
    models = {match[1]: at for at, match in matches if match}
    if wanted := report.options.skill_model:
        fitting = [name for name in models if name.lower() == wanted.lower()]
        if not fitting:
            raise FileError(f"no skill model is named {quoted(wanted)}. It has {listed(models)}.")
    else:
        fitting = [name for name in models if columns.key(name) not in _TRIVIAL_MODELS]
    if len(models) > 1:
        report.note(f"--skill-model chooses among {listed(models)}.")
    return {"skills": [models[fitting[0]]]} if fitting else {}
