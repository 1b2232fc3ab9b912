"""Other readings of a log: fewer answers, other tags, other questions, shorter histories."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from ingest.files import read_bank
from ingest.log import Log
from ingest.reading import without_void
from models.errors import UserError

_NO_SKILL = "(no skill)"


def is_first_attempt() -> pl.Expr:
    return pl.struct("learner_id", "question_id").is_first_distinct()


def answers_before() -> pl.Expr:
    return pl.int_range(pl.len(), dtype=pl.UInt32).over("learner_id")


def shaped(log: Log, bank: Path | None, encoding: str | None, *, first_attempts: bool) -> Log:
    if bank:
        log = with_bank(log, read_bank(bank, encoding))
    return log.filter(is_first_attempt()) if first_attempts else log


def with_bank(log: Log, bank: pl.DataFrame) -> Log:
    """The bank's tags and text replace the log's, unless empty. Its `options` are added."""
    if not log.questions["question_id"].is_in(bank["question_id"].implode()).any():
        raise UserError("No question_id of the question bank is in the log. Do the ids differ?")
    answers, questions = (without_void(each, bank) for each in (log.answers, log.questions))
    bank = bank.with_columns(_tags_if_any()).drop("void")
    answers = answers.update(bank.drop("text", "options"), on="question_id")
    questions = questions.with_columns(options=pl.lit(None, bank.schema["options"]))
    return Log(answers, questions.update(bank, on="question_id"))


def skills_as_questions(log: Log, own_skills: str) -> Log:
    """Each answer's question becomes the skills in its column `own_skills`, or else its tags."""
    skills = pl.coalesce(_tags_if_any(own_skills), "skills")
    rows = log.answers.with_columns(skills=skills).drop(own_skills)
    if not rows["skills"].list.len().max():
        raise UserError("The log has no skills to take as its questions.")
    joint = pl.col("skills").list.join("|").replace("", _NO_SKILL)
    return Log.from_rows(rows.with_columns(question_id=joint))


def in_windows(log: Log, size: int | None) -> Log:
    """Each `size` answers of a history become a learner of their own. The rows keep their order."""
    if size is None:
        return log
    piece = (answers_before() % size == 0).cum_sum().cast(pl.String)
    return replace(log, answers=log.answers.with_columns(learner_id=piece))


def _tags_if_any(column: str = "skills") -> pl.Expr:
    return pl.when(pl.col(column).list.len() > 0).then(pl.col(column))
