"""The reader of tables with a row for each attempt and a column for each question.

A platform's export is described by a `Layout`; see `quizzes` and `matrix`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import polars as pl

from ingest.containers.encoding import check_header
from ingest.containers.table import Batches, Table
from ingest.fields import columns
from ingest.fields.values import number
from ingest.limits import MAX_TEXT_LENGTH
from ingest.report import ReadReport

_CELLS_A_BATCH = 200_000


def cell(at: int) -> pl.Expr:
    return pl.col(str(at))


@dataclass(frozen=True)
class Question:
    """Its expressions may use the `cell` of any of its `columns`."""

    columns: Sequence[int]
    question_id: pl.Expr
    score: pl.Expr
    # Without one, it is the option's, or else the best mark that anyone has.
    max_score: pl.Expr | None = None
    text: str = ""


@dataclass(frozen=True)
class Layout:
    format: str
    questions: Sequence[Question]
    # The columns that describe the whole attempt, such as its learner and time.
    fields: columns.Positions = field(default_factory=dict)
    # Drops or mends attempts, given all of them.
    prepare: Callable[[pl.DataFrame], pl.DataFrame] = lambda attempts: attempts
    # Platforms write "-", or words in their users' language, where there is no mark.
    mark: str = r"\d"


def read_wide(table: Table, layout: Layout, report: ReadReport) -> Batches:
    report.format, questions = layout.format, layout.questions
    check_header((question.text for question in questions), table.header_line)
    marks = {str(at): [at] for question in questions for at in question.columns}
    batches = list(columns.read(table, layout.fields | marks, report))
    if not batches or not questions:
        return
    report.columns["score"] = "each question's mark"
    attempts = layout.prepare(pl.concat(batches))
    attempts = attempts.with_columns(
        _best_mark(question, report).alias(f"best {n}")
        for n, question in enumerate(questions)
        if question.max_score is None
    )
    for part in attempts.iter_slices(max(1000, _CELLS_A_BATCH // len(questions))):
        cells = pl.concat(_answers(part, question, n) for n, question in enumerate(questions))
        cells = cells.sort("line", maintain_order=True)
        unmarked = ~pl.col("score").fill_null("").str.contains(layout.mark)
        cells = report.skip(cells, unmarked, "questions not shown, not answered or not marked")
        yield report.skip(cells, number(pl.col("max_score")) == 0, "questions worth no points")


def _best_mark(question: Question, report: ReadReport) -> pl.Expr:
    if report.options.max_score:
        return pl.lit(str(report.options.max_score))
    report.note(
        "The file gives no maximum, so a question's is the best mark that anyone has for it; "
        "--max-score sets one for all."
    )
    best = number(question.score).max()
    if question.question_id.meta.root_names():
        best = best.over(question.question_id)
    return pl.when(best > 0).then(best).otherwise(1.0).cast(pl.String)


def _answers(attempts: pl.DataFrame, question: Question, n: int) -> pl.DataFrame:
    return attempts.select(
        "line",
        pl.col("^(learner_id|timestamp)$"),
        question_id=question.question_id,
        score=question.score,
        max_score=pl.col(f"best {n}") if question.max_score is None else question.max_score,
        text=pl.lit(question.text[:MAX_TEXT_LENGTH] or None, pl.String),
    )
