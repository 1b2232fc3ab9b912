"""The reader of tables with a row for each attempt and columns for each question.

Every column is a question's, a known field, or named as left out. An `Export` describes a kind of
table: `quizzes` has those of platforms, and `matrix` makes one for any other.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ingest.containers.encoding import check_header
from ingest.containers.table import Batches, Table
from ingest.fields import columns
from ingest.fields.columns import USUAL, Names, Positions, key
from ingest.fields.times import look_like_times
from ingest.fields.values import SUMMARY, each_once, number
from ingest.formats import totals
from ingest.formats.headers import TOTALS, Question, is_total, split_maximum
from ingest.limits import MAX_TEXT_LENGTH
from ingest.problems import Rule, quoted
from ingest.quiz_ids import QUIZ_SEPARATOR
from ingest.report import ReadReport

Step = Callable[[pl.DataFrame, ReadReport], pl.DataFrame]

_CELLS_A_BATCH = 200_000
# A browser numbers a file that it saves a second time.
_NOT_THE_QUIZ = re.compile(r"(?:[ -]?grades)?(?: ?\([0-9]+\))?(?:\.[a-z][a-z0-9]{1,6})*$", re.I)
_POSSIBLE = {"possible": " ".join([*USUAL["max_score"], "totalpossible"])}
_NOBODY = Rule(
    "learner_id",
    pl.col("learner_id").is_null(),
    "names no learner. Take another column with --column learner_id=NAME, or leave such rows out "
    "with --skip-bad-rows",
)
_FIRST_VERSION = ("A", "1", "1.0")


@dataclass(frozen=True)
class Export:
    format: str
    questions: Callable[[Sequence[str]], list[Question]]
    # The columns that describe a whole attempt, such as its learner and time.
    names: Names
    # Names that the header must have as well.
    has: str = ""
    # Adds the fields that are known by their place.
    locate: Callable[[Table, list[Question], Positions, ReadReport], Positions] | None = None
    # Given all attempts, and then all their answers, these drop or mend some.
    attempts: Step | None = None
    answers: Step | None = None
    # Platforms write "-", or words in their users' language, where there is no mark.
    mark: str = r"\d"
    # Whether a teacher can change a total by hand.
    adjusted: bool = False
    # What a file's name has after that of its quiz.
    suffix: str = "$"


def find_fields(
    table: Table, export: Export, questions: list[Question], report: ReadReport
) -> Positions:
    """By their English names, or else by their place and by what they hold."""
    found, given = columns.find(table, export.names, report), report.options.columns
    if export.locate:
        found = export.locate(table, questions, found, report)
    if "learner_id" not in found and not report.options.learner:
        addresses = _holding(r'^[^\s"]+@[^\s"]+$', lead(table, questions))
        found |= {"learner_id": addresses} if len(addresses) == 1 else {}
        found = columns.find(table, {"learner_id": USUAL["learner_id"]}, report) | found
        columns.require(table, found, ["learner_id"])
    if "timestamp" in export.names and "timestamp" not in found and "timestamp" not in given:
        found |= {"timestamp": completed(table, export.names, questions)}
    return {name: positions for name, positions in found.items() if positions}


def lead(table: Table, questions: list[Question]) -> dict[int, pl.Series]:
    """What the columns before the first question hold."""
    positions = range(min(at for question in questions for at in question.columns.values()))
    cells = columns.sample(table, positions)
    return {at: cells[str(at)].replace("-", None).drop_nulls() for at in positions}


def completed(table: Table, names: Names, questions: list[Question]) -> list[int]:
    """The column of the time at which an attempt ended, which follows that of its start."""
    if named := columns.named(table, names["timestamp"]):
        return named[:1]
    before = lead(table, questions)
    for at, texts in before.items():
        # A student's number may look like a Unix time.
        if look_like_times(texts) and not texts.str.contains(r"^\d+$").all():
            after = before.get(at + 1)
            return [at + (after is not None and (after.is_empty() or look_like_times(after)))]
    return []


def read_wide(
    table: Table,
    export: Export,
    questions: list[Question],
    fields: Positions,
    path: Path,
    report: ReadReport,
) -> Batches:
    report.format = export.format
    check_header((fact or "" for q in questions for fact in q.facts.values()), table.header_line)
    known = {str(at): [at] for question in questions for at in question.columns.values()}
    fields = _with_totals(table, questions, fields | known, report)
    columns.note_unused(table, fields, report)
    for question in questions:
        for role in (role for role in question.columns if role.startswith("_")):
            del fields[str(question.columns[role])]
    if not (batches := list(columns.read(table, fields | {"first": [0]}, report))):
        return
    report.columns["score"] = "each question's mark"
    summary = pl.coalesce(pl.col("^learner_id$"), "first").str.contains(SUMMARY)
    attempts = report.skip(pl.concat(batches), summary, "averages").drop("first")
    attempts = export.attempts(attempts, report) if export.attempts else attempts
    size = len(attempts) + 1 if export.answers else max(100, _CELLS_A_BATCH // len(questions))
    sums, assumed = [], False
    for part in attempts.iter_slices(size):
        cells = _answers(part, questions)
        cells = export.answers(cells, report) if export.answers else cells
        if "question_id" not in cells:
            report.former_ids = _former_ids(table, questions, report)
        cells = _with_ids(cells, export, path, report)
        assumed = "assumed" in cells
        if "total" in cells:
            sums.append(totals.sums(cells))
        cells = cells.select("^(line|learner_.*|timestamp|question_id|score|max_score|text)$")
        unmarked = ~pl.col("score").fill_null("").str.contains(export.mark)
        cells = report.skip(cells, unmarked, "questions not shown, not answered or not marked")
        worthless = each_once(cells["max_score"], number) == 0
        cells = report.skip(cells, worthless, "questions worth no points")
        yield report.check(cells, [_NOBODY]) if "learner_id" in cells else cells
    if sums:
        left_out = list(columns.unused(table, fields | known).values())
        totals.check(pl.concat(sums), left_out, report, adjusted=export.adjusted, assumed=assumed)


def _former_ids(table: Table, questions: list[Question], report: ReadReport) -> list[str]:
    """Up to 0.2.0, most reports were read as matrices, with a question for each column of marks."""
    roles = ("score", "manual", "max_score")
    names = [
        table.header[q.columns[role]] for q in questions for role in roles if role in q.columns
    ]
    return names + [f"{report.options.quiz} / {name}" for name in names if report.options.quiz]


def _holding(pattern: str, texts: dict[int, pl.Series]) -> list[int]:
    return [at for at, own in texts.items() if own.str.contains(pattern).sum() > len(own) / 2]


def _with_totals(
    table: Table, questions: list[Question], found: Positions, report: ReadReport
) -> Positions:
    """A total is known by its name, by a maximum in its name, or by cells such as `3 / 5`."""
    if "total" not in found and "total" not in report.options.columns:
        rest = columns.unused(table, found)
        keys = {at: key(split_maximum(name)[0].split(" (")[0]) for at, name in rest.items()}
        likely = [at for tier in TOTALS for at in rest if keys[at] in tier.split()]
        with_maximum = [at for at, name in rest.items() if split_maximum(name)[1]]
        likely = [at for at in with_maximum if is_total(rest[at])] or likely or with_maximum
        likely = likely or _holding(r"^[\d.,]+ / \d+$", lead(table, questions))
        found = found | ({"total": likely[:1]} if likely else {})
    return columns.with_extras(table, found, _POSSIBLE, report) if "total" in found else found


def _answers(attempts: pl.DataFrame, questions: list[Question]) -> pl.DataFrame:
    """A row for each attempt and question, in that order."""
    row, place = np.divmod(
        np.arange(len(attempts) * len(questions), dtype=np.uint32), len(questions)
    )
    cells = attempts.select(pl.exclude("^[0-9]+$"))[row]
    for name in {name for question in questions for name in question.facts}:
        facts = pl.Series(name, [each.facts.get(name) for each in questions], pl.String)
        cells = cells.with_columns(facts.gather(place))
    nothing = pl.repeat(None, len(attempts), dtype=pl.String, eager=True)
    for role in {role for each in questions for role in each.columns if role[0] != "_"}:
        own = [attempts.get_column(str(q.columns.get(role)), default=nothing) for q in questions]
        marks = pl.concat(own, rechunk=True).gather(place * len(attempts) + row).alias(role)
        cells = cells.with_columns(marks.fill_null(cells[role]) if role in cells else marks)
    return cells


def _with_ids(cells: pl.DataFrame, export: Export, path: Path, report: ReadReport) -> pl.DataFrame:
    if "question_id" not in cells:
        quiz = pl.lit(report.options.quiz)
        if not report.options.quiz:
            stem = _NOT_THE_QUIZ.sub("", path.name).rstrip("_") or path.stem
            quiz = pl.coalesce(pl.col("^quiz$"), pl.lit(re.sub(export.suffix, "", stem)))
            report.guessed_quiz = name = cells.select(quiz.first()).item()
            report.note(f"The quiz is called {quoted(name)} after the file; --quiz names it.")
        cells = cells.with_columns(question_id=quiz + QUIZ_SEPARATOR + pl.col("label"))
    if "version" in cells and not cells["version"].drop_nulls().is_in(_FIRST_VERSION).all():
        report.note(
            "Each version has questions of its own. If all have the same questions in the same "
            "columns, give --column version="
        )
        version = (
            pl.when(~pl.col("version").is_in(_FIRST_VERSION)).then("version").str.strip_suffix(".0")
        )
        ids = pl.concat_str("question_id", version, separator=", version ", ignore_nulls=True)
        cells = cells.with_columns(question_id=ids)
    return cells.with_columns(pl.col("^text$").str.head(MAX_TEXT_LENGTH).replace("", None))
