"""A table of anyone's making with a row for each learner and a column for each question."""

import re
from collections import Counter
from functools import partial

import polars as pl

from ingest.containers.encoding import check_header
from ingest.containers.table import Batches, Table
from ingest.fields import columns
from ingest.fields.columns import USUAL, Positions, key
from ingest.fields.values import are_truths, may_be_results, number
from ingest.formats.plain import names_a_question
from ingest.formats.wide import Layout, Question, cell, read_wide
from ingest.ids import fingerprint
from ingest.problems import FileError, Rule, listed
from ingest.report import ReadReport

_NAMES = {
    "learner_id": (*USUAL["learner_id"], "id subjectid personid", "name subject person"),
    "timestamp": USUAL["timestamp"][:-1],
}
_SKILLS = " ".join(USUAL["skills"]).split()
_SUMMARY = r"(?i)^(class |overall )?(total|sum|mean|average)s?:?$"
_MARK = r"\w"


def read_matrix(table: Table, report: ReadReport) -> Batches | None:
    """None for a table that is no matrix."""
    header, given = table.header, report.options.columns
    if names_a_question(table, report) or given.keys() - _NAMES.keys():
        return None
    if len(header) > 1 and set(header) <= {"0", "1", "", "NA"}:
        raise FileError(
            "this looks like a matrix of results without a header. With a row for each learner, "
            "add a first line that names the questions, such as Q1,Q2,Q3."
        )
    cells = columns.sample(table, range(len(header)))
    cells = cells.remove(pl.all_horizontal(pl.exclude("line").is_null()))
    marks = _marks(header, cells)
    if not marks:
        return None
    fields = columns.find(table, _NAMES, report)
    if not header[0] and "learner_id" not in fields and not report.options.learner:
        # R and pandas give the column of row names no name.
        fields["learner_id"] = [0]
    marks = [at for at in marks if not any(at in positions for positions in fields.values())]
    used = fields | {"score": marks}
    others = [cells[str(at)].drop_nulls() for at in columns.unused(table, used)]
    if "learner_id" in fields:
        learners = cells[str(fields["learner_id"][0])].drop_nulls()
        if others and learners.n_unique() < 0.8 * len(learners):
            return None  # A log, whose questions are in one of the other columns.
    elif not report.options.learner and any(len(c) == c.n_unique() == len(cells) for c in others):
        columns.require(table, fields, ["learner_id"])
    return _read(table, fields, marks, report)


def _marks(header: list[str], cells: pl.DataFrame) -> list[int]:
    """Columns of a numbered series that hold marks or, if there are none, of right and wrong."""
    texts = {at: cells[str(at)] for at, name in enumerate(header) if name}
    texts = {at: own.filter(own.str.contains(_MARK)) for at, own in texts.items()}
    # The numbered columns of a Q-matrix are skills.
    stems = {at: re.split("[0-9]", key(header[at]))[0] for at in texts}
    numbered = [at for at in texts if re.search("[0-9]", header[at])]
    if any(stems[at] in _SKILLS for at in numbered):
        return []
    numbered = [at for at in numbered if may_be_results(texts[at])]
    series = Counter(stems[at] for at in numbered)
    if any(size > 1 for size in series.values()):
        return [at for at in numbered if series[stems[at]] > 1 or are_truths(texts[at])]
    truths = [at for at, own in texts.items() if len(own) and are_truths(own)]
    return truths if len(truths) >= max(3, len(header) / 2) else []


def _read(table: Table, fields: Positions, marks: list[int], report: ReadReport) -> Batches:
    names, quiz = [table.header[at] for at in marks], report.options.quiz
    check_header(names, table.header_line)
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise FileError(f"line {table.header_line} has {listed(twice)} twice. Rename one.")
    ids = [f"{quiz} / {name}" if quiz else name for name in names]
    most = pl.lit(str(report.options.max_score or 1))
    questions = [
        Question([at], pl.lit(name), cell(at), most) for at, name in zip(marks, ids, strict=True)
    ]
    report.note(f"The questions are {listed(ids, 6)}; --quiz puts a name before each.")
    columns.note_unused(table, fields | {"score": marks}, report)
    prepare = partial(_with_learners, ids=ids, report=report)
    layout = Layout("matrix of results", questions, fields, prepare, _MARK)
    negative = "is below 0. Leave a cell empty where there is no answer"
    for cells in read_wide(table, layout, report):
        # The maximum is only assumed, so it is left to the rules of any other score.
        cells = cells.drop("max_score")
        yield report.check(cells, [Rule("score", number(pl.col("score")) < 0, negative)])


def _with_learners(rows: pl.DataFrame, ids: list[str], report: ReadReport) -> pl.DataFrame:
    if "learner_id" in rows:
        return report.skip(rows, pl.col("learner_id").str.contains(_SUMMARY), "averages")
    if report.options.learner:
        return rows
    # Numbers alone would make one learner of the first in each of two files.
    report.note("The file names no learners, so each id is made from place and answers.")
    marks = rows.select(pl.concat_str(pl.col("^[0-9]+$").fill_null(""), separator=",")).to_series()
    made = fingerprint(",".join(ids))
    learners = [f"{n}-{fingerprint(made + own)}" for n, own in enumerate(marks, 1)]
    return rows.with_columns(learner_id=pl.Series(learners, dtype=pl.String))
