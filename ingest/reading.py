"""Validates a format's batches of cells, and collects them into the file's answers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from ingest.containers.table import Batches, check_size
from ingest.fields.events import without_repeats, without_skill_rows
from ingest.fields.ids import as_meant, note_lookalikes
from ingest.fields.names import names_in
from ingest.fields.order import check_order, in_order
from ingest.fields.spelling import AS_WRITTEN
from ingest.fields.times import TIME, settle_times, split_times
from ingest.fields.values import NO_SKILLS, read_values, settle_scores
from ingest.log import EXTRA_COLUMNS, Log
from ingest.problems import FileError
from ingest.report import ReadReport

Progress = Callable[[int], None]

# Text that recurs is categorical, so that ten million rows fit in memory.
ROWS = pl.Schema(
    {
        "line": pl.UInt32(),
        "learner_id": pl.Categorical(),
        "question_id": pl.Categorical(),
        "skills": pl.Categorical(),
        "correct": pl.Boolean(),
        "timestamp": TIME,
        "fold": pl.Int32(),
        "event_id": pl.String(),
        "metadata": pl.String(),
        "frozen_skills": pl.Categorical(),
        AS_WRITTEN: pl.Categorical(),
        **EXTRA_COLUMNS,
    }
)
CATALOGUE = pl.Schema(
    {
        "question_id": pl.String(),
        "skills": pl.List(pl.String()),
        "text": pl.String(),
        "retired": pl.Boolean(),
        "void": pl.Boolean(),
        "options": pl.Int32(),
        "prior_difficulty": pl.Float64(),
    }
)


@dataclass(frozen=True)
class Reading:
    """What a file holds. A question bank has questions and no rows.

    `rows` has the columns of `ROWS`, in the file's order; `skills` and `metadata` are sorted JSON.
    `questions` has those of `CATALOGUE`, with each question's first tags and text.
    """

    rows: pl.DataFrame
    questions: pl.DataFrame
    report: ReadReport

    def answers(self) -> pl.DataFrame:
        """The rows that count, as `Log.from_rows` takes them, without the extras that none has."""
        absent = (name for name in EXTRA_COLUMNS if not self.rows[name].count())
        rows = self.rows.drop(
            "line", "event_id", "metadata", "frozen_skills", AS_WRITTEN, *absent
        ).with_columns(pl.col("learner_id", "question_id").cast(pl.String), skill_lists())
        return without_void(rows, self.questions)

    def log(self, answers: pl.DataFrame | None = None) -> Log:
        """Of the file's answers, or of a changed copy of them."""
        log = Log.from_rows(self.answers() if answers is None else answers)
        texts = self.questions.select("question_id", "text")
        return replace(log, questions=log.questions.update(texts, on="question_id"))

    def understood(self) -> dict[str, Any]:
        report = self.report
        return {
            "format": report.format,
            "columns": report.columns,
            "answers": len(self.rows),
            "right": self.rows["correct"].sum(),
            "learners": self.rows["learner_id"].n_unique(),
            "questions": len(self.questions),
            "skills": len(report.skills)
            or len({skill for tags in self.questions["skills"].to_list() for skill in tags}),
            "merged": report.merged,
            "repeated": report.repeats,
            "skipped": report.skipped.total(),
            "skipped_why": dict(+report.skipped),
            "notes": report.notes,
        }


def without_void(rows: pl.DataFrame, catalogue: pl.DataFrame) -> pl.DataFrame:
    if (void := catalogue.filter("void")["question_id"]).is_empty():
        return rows
    if (rest := rows.filter(~pl.col("question_id").is_in(void.implode()))).is_empty():
        raise FileError("All the answers are to void questions.")
    return rest


def skill_lists() -> pl.Expr:
    return pl.col("skills").cast(pl.String).str.json_decode(pl.List(pl.String))


def with_every_field(rows: pl.DataFrame) -> pl.DataFrame:
    absent = (pl.lit(None, kind).alias(name) for name, kind in ROWS.items() if name not in rows)
    return rows.with_columns(absent)


def read_answers(batches: Batches, report: ReadReport, progress: Progress) -> Reading:
    columns: dict[str, list[pl.Series]] = {}
    texts: dict[str, str] = {}
    void: set[str] = set()
    size = 0
    for cells in batches:
        size += len(cells)
        check_size(size)
        progress(size)
        values = read_values(_with_learner(cells, report), report)
        if "text" in values:
            told = values.select("question_id", "text").drop_nulls()
            for question_id, text in told.unique("question_id", keep="first").iter_rows():
                texts.setdefault(question_id, text)
        if "void" in values:
            void.update(values.filter("void")["question_id"].unique())
        for column in _compact(values, report):
            columns.setdefault(column.name, []).append(column)
    # Column by column, so that the whole is never held twice.
    rows = pl.DataFrame([pl.concat(columns.pop(name), rechunk=True) for name in list(columns)])
    if "clock" in rows:
        rows = settle_times(rows, report)
    if rows.is_empty():
        if report.may_be_empty:
            return Reading(ROWS.to_frame(), CATALOGUE.to_frame(), report)
        why = "".join(f" Skipped {n:,}: {reason}." for reason, n in (+report.skipped).items())
        raise FileError(f"there are no answers in it.{why}")
    rows = settle_scores(rows, report)
    rows = with_every_field(in_order(rows, report)).drop("order", strict=False)
    rows = without_skill_rows(without_repeats(rows, report), report)
    check_order(rows, report)
    note_lookalikes(rows, report)
    report.names = names_in(rows, report)
    questions = as_meant(_questions(rows, texts, void), report)
    return Reading(as_meant(rows.select(*ROWS), report), questions, report)


def _with_learner(cells: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    if not report.options.learner:
        return cells
    if "learner_id" in cells:
        raise FileError("the file names its learners, so leave out --learner.")
    return cells.with_columns(learner_id=pl.lit(report.options.learner))


def _compact(values: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    kept = (*ROWS, "learner_name", "order", "place", "by_score", "above_one")
    values = values.select(name for name in kept if name in values)
    tags = pl.col("skills").fill_null(NO_SKILLS) if "skills" in values else pl.lit(NO_SKILLS)
    values = values.with_columns(skills=tags)
    values = values.with_columns(
        pl.col("^learner_.*$", "question_id", "^.*skills$", AS_WRITTEN).cast(pl.Categorical)
    )
    return split_times(values, report) if "timestamp" in values else values


def _questions(rows: pl.DataFrame, texts: dict[str, str], void: set[str]) -> pl.DataFrame:
    pairs = (
        part.unique(maintain_order=True)
        for part in rows.select("question_id", "skills").iter_slices(500_000)
    )
    tags = pl.col("skills").filter(pl.col("skills") != NO_SKILLS).first()
    questions = pl.concat(pairs).group_by("question_id", maintain_order=True).agg(tags)
    question = pl.col("question_id").cast(pl.String)
    return questions.select(
        question,
        skill_lists().fill_null([]),
        text=question.replace_strict(texts, default=None, return_dtype=pl.String),
        **{name: pl.lit(None, CATALOGUE[name]) for name in CATALOGUE.names()[3:]},
    ).with_columns(void=pl.when(pl.col("question_id").is_in(list(void))).then(True))
