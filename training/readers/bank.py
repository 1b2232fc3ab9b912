"""A question bank: one row a question, with its skills, its text or both."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from models.limits import MAX_TEXT_LENGTH
from training.log import QUESTIONS
from training.readers.delimited import open_delimited
from training.readers.problems import FileError, Rule, check, quoted
from training.readers.table import ROWS, Table
from training.readers.values import read_values

_SPELLINGS = {
    "questionid": "question_id",
    "skills": "skills",
    "skill": "skills",
    "text": "text",
    "questiontext": "text",
}


def read_bank(path: Path) -> pl.DataFrame:
    """The columns of `QUESTIONS`. A row may be repeated, and may not be contradicted."""
    try:
        with open_delimited(path, _score_header) as table:
            positions = _positions(table)
            filled = pl.any_horizontal(pl.col(*positions).is_not_null())
            batches = [_questions(batch.filter(filled)) for batch in table.batches(positions)]
        if not any(map(len, batches)):
            raise FileError("there are no questions below the header.")
        bank = pl.concat(batches).unique(QUESTIONS.names(), keep="first", maintain_order=True)
        again = ~pl.col("question_id").is_first_distinct()
        check(bank, [Rule("question_id", again, "is on an earlier line with other skills or text")])
    except FileError as error:
        raise FileError("\n".join(f"{path}: {fault}" for fault in str(error).split("\n"))) from None
    return bank.select(*QUESTIONS)


def _questions(cells: pl.DataFrame) -> pl.DataFrame:
    absent = (name for name in (*ROWS, "text") if name not in cells.columns)
    cells = cells.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
    too_long = pl.col("text").str.len_chars() > MAX_TEXT_LENGTH
    check(cells, [Rule("text", too_long, f"is longer than {MAX_TEXT_LENGTH:,} characters")])
    # Read as answers, so that ids and tags mean here exactly what they mean in a log.
    values = read_values(cells.with_columns(learner_id=pl.lit("-"), correct=pl.lit("1")))
    return values.select("line", "question_id", "skills").with_columns(cells["text"])


def _column(name: str) -> str | None:
    return _SPELLINGS.get(re.sub(r"[\W_]", "", name).lower())


def _score_header(names: Sequence[str]) -> int:
    return len(set(map(_column, names)) - {None})


def _positions(table: Table) -> dict[str, int]:
    named = [(column, at) for at, name in enumerate(table.header) if (column := _column(name))]
    positions = dict(named)
    if "question_id" not in positions or not 2 <= len(positions) == len(named):
        raise FileError(
            f"line {table.header_line} has {', '.join(map(quoted, table.header[:12]))}; a question "
            "bank needs a header with question_id, and skills or text or both, each once."
        )
    return positions
