"""A question bank: each question's skills, its text, and whether it is retired."""

from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from training.log import QUESTIONS
from training.read_options import ReadOptions
from training.readers import columns
from training.readers.account import Account
from training.readers.columns import OF_A_BANK, USUAL, key
from training.readers.containers import named_in_errors, open_table
from training.readers.events import TOO_MANY_SKILLS, united
from training.readers.problems import FileError, Rule, listed
from training.readers.reading import CATALOGUE, ROWS, Reading, skill_lists
from training.readers.source import Source
from training.readers.table import Table
from training.readers.values import NO_SKILLS, mapped, read_values

_CONTENT = ("skills", "text", "retired")


def read_bank(path: Path) -> pl.DataFrame:
    """The columns of `QUESTIONS`."""
    account = Account(ReadOptions(), datetime.now(UTC))
    with named_in_errors(path):
        return read_questions(open_table(Source(path), account), account).questions.select(
            *QUESTIONS
        )


def is_bank(table: Table, account: Account) -> bool:
    """It describes questions, and has no sign of learners or of results."""
    keys = set(map(key, table.header))
    named = {
        field
        for field, tiers in {**USUAL, **OF_A_BANK}.items()
        if account.options.columns.get(field) or keys & set(" ".join(tiers).split())
    }
    of_a_log = named & {"learner_id", "correct"}
    return "question_id" in named and bool(named & set(_CONTENT)) and not of_a_log


def read_questions(table: Table, account: Account) -> Reading:
    """A question may have a row for each of its skills, and may not be contradicted."""
    account.format = "question bank"
    found = columns.find(table, OF_A_BANK, account)
    if found.get("text") == found.get("question_id"):
        found.pop("text", None)
    if "question_id" not in found or not found.keys() & set(_CONTENT):
        raise FileError(
            f"line {table.header_line} has {listed(table.header)}; a question bank needs a header "
            "with question_id, and skills, text or retired."
        )
    batches = [read_values(cells, account) for cells in columns.read(table, found, account)]
    if not any(map(len, batches)):
        raise FileError("there are no questions below the header.")
    kinds = {"skills": pl.String, "text": pl.String, "retired": pl.Boolean}
    every = pl.concat(batches).with_columns(
        pl.lit(None, kind).alias(name) for name, kind in kinds.items() if name not in found
    )
    rows = every.unique(CATALOGUE.names(), keep="first", maintain_order=True)
    if left_out := columns.unused(table, found):
        account.note(f"Columns left out: {listed(left_out.values())}.")
        if len(every) > 2 * len(rows):
            raise FileError(
                "it repeats its questions as a log does, but no column is named learner_id or "
                f"correct. Name them with --column, from {listed(left_out.values())}."
            )
    rows = account.check(rows, [_contradicted(name) for name in ("text", "retired")])
    bank = rows.group_by("question_id", maintain_order=True).agg(
        pl.col("line", "text", "retired").drop_nulls().first(),
        pl.col("skills").fill_null(NO_SKILLS).str.join(","),
    )
    account.repeats, account.merged = len(every) - len(rows), len(rows) - len(bank)
    bank = bank.with_columns(mapped(bank["skills"], united))
    bank = account.check(bank, [Rule("skills", pl.col("skills").is_null(), TOO_MANY_SKILLS)])
    return Reading(ROWS.to_frame(), bank.with_columns(skill_lists()).select(*CATALOGUE), account)


def _contradicted(field: str) -> Rule:
    differs = pl.col(field) != pl.col(field).drop_nulls().first().over("question_id")
    return Rule("question_id", differs, f"is on an earlier line with other content in {field}")
