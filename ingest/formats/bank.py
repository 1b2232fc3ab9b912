"""A question bank: each question's skills, its text, and what else an author says of it."""

import polars as pl

from ingest.containers.table import Table
from ingest.fields import columns
from ingest.fields.ambiguities import read_checked
from ingest.fields.columns import OF_A_BANK, USUAL, key
from ingest.fields.events import TOO_MANY_SKILLS, united
from ingest.fields.ids import as_meant
from ingest.fields.values import NO_SKILLS, SUMMARY, mapped, may_be_results, read_values
from ingest.problems import FileError, Rule, listed
from ingest.reading import CATALOGUE, ROWS, Reading, skill_lists
from ingest.report import ReadReport

_CONTENT = CATALOGUE.names()[1:]
_RESULTS = ("correct", "score")


def is_bank(table: Table, report: ReadReport) -> bool:
    """It describes questions, and names no learners."""
    given = {field for field, name in report.options.columns.items() if name}
    named = columns.named_fields(table, OF_A_BANK, report)
    of_a_log = "learner_id" in named or given & set(_RESULTS) or report.options.learner
    # A column named `question` is the text only beside an id.
    if "question_id" not in given and not columns.named(table, OF_A_BANK["question_id"][:-1]):
        texts = {key(table.header[at]) for at in columns.named(table, OF_A_BANK["text"])}
        ids = columns.named(table, OF_A_BANK["question_id"])
        if texts == {"question"} and len(ids) == 1 and "text" not in given:
            named.remove("text")
    return "question_id" in named and bool(named & set(_CONTENT)) and not of_a_log


def read_unless_a_log(table: Table, report: ReadReport) -> Reading:
    """A log whose learners have a column of an unknown name must not overwrite the catalogue."""
    reading = read_questions(table, report)
    if report.options.columns.keys() & set(_RESULTS):
        return reading
    left_out = columns.unused(table, columns.find(table, OF_A_BANK, report))
    named = columns.named(table, [*USUAL["correct"], *USUAL["score"]])
    sample = columns.sample(table, named)
    results = [table.header[at] for at in named if may_be_results(sample[str(at)])]
    if results or (left_out and report.repeats):
        sign = f"{listed(results)} may hold results" if results else "it repeats its questions"
        raise FileError(
            f"{sign}, but no column is named learner_id. For a log of answers, name it with "
            f"--column learner_id=NAME, from {listed(left_out.values())}, or give one learner's "
            "id with --learner. For a question bank, "
            "say that it has no results with --column correct="
        )
    return reading


def read_questions(table: Table, report: ReadReport) -> Reading:
    """A question may have a row for each of its skills, and may not be contradicted."""
    report.format = "question bank"
    found = columns.find(table, OF_A_BANK, report)
    if found.get("text") == found.get("question_id"):
        found.pop("text", None)
    if "question_id" not in found or not found.keys() & set(_CONTENT):
        raise FileError(
            f"line {table.header_line} has {listed(table.header)}; a question bank needs a header "
            "with question_id, and skills, text, retired or void."
        )
    batches = list(read_checked(table, found, report))
    batches[-1:] = [_without_total(cells, report) for cells in batches[-1:]]
    batches = [read_values(cells, report) for cells in batches]
    if not any(map(len, batches)):
        raise FileError("there are no questions below the header.")
    kinds = {**CATALOGUE, "skills": pl.String()}
    every = pl.concat(batches).with_columns(
        pl.lit(None, kind).alias(name) for name, kind in kinds.items() if name not in found
    )
    rows = every.unique(CATALOGUE.names(), keep="first", maintain_order=True)
    columns.note_unused(table, found, report)
    rows = report.check(rows, [_contradicted(name) for name in _CONTENT[1:]])
    bank = rows.group_by("question_id", maintain_order=True).agg(
        pl.col("line", *_CONTENT[1:]).drop_nulls().first(),
        pl.col("skills").fill_null(NO_SKILLS).str.join(","),
    )
    report.repeats, report.merged = len(every) - len(rows), len(rows) - len(bank)
    bank = bank.with_columns(mapped(bank["skills"], united))
    bank = report.check(bank, [Rule("skills", pl.col("skills").is_null(), TOO_MANY_SKILLS)])
    bank = as_meant(bank, report).with_columns(skill_lists())
    return Reading(ROWS.to_frame(), bank.select(*CATALOGUE), report)


def _without_total(cells: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    """A last row that only counts. A question may be called `sum` too, but has more to it."""
    counts = pl.exclude("line", "question_id").str.contains(r"^[\d.,]+( \w+)?$")
    last = (pl.col("line") == pl.col("line").max()) & pl.col("question_id").str.contains(SUMMARY)
    return report.skip(cells, last & pl.all_horizontal(counts.fill_null(value=True)), "totals")


def _contradicted(field: str) -> Rule:
    differs = pl.col(field) != pl.col(field).drop_nulls().first().over("question_id")
    return Rule("question_id", differs, f"is on an earlier line with other content in {field}")
