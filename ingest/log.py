"""A log of answers in memory, whatever file or database it came from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import polars as pl

from models.interface import Interaction

ANSWERS = pl.Schema(
    {
        "learner_id": pl.String(),
        "question_id": pl.String(),
        "skills": pl.List(pl.String()),
        "correct": pl.Boolean(),
        "timestamp": pl.Datetime("us", "UTC"),
        "fold": pl.Int32(),
    }
)
EXTRA_COLUMNS = pl.Schema(
    {"score": pl.Float64(), "duration_seconds": pl.Float64(), "hints": pl.Int32()}
)
QUESTIONS = pl.Schema(
    {"question_id": pl.String(), "skills": pl.List(pl.String()), "text": pl.String()}
)


@dataclass(frozen=True)
class Log:
    """Each learner's answers, together and in order, and the questions that they refer to.

    `answers` has the columns of `ANSWERS` and may have more, such as any of `EXTRA_COLUMNS`. Its
    `skills` are the tags that the answer counts with; `timestamp`, `fold` and the extras may be
    null. `questions` has the columns of `QUESTIONS`, one row a question, and may hold questions
    that nobody answered. A list of skills is sorted, without repeats, and empty rather than null.
    """

    answers: pl.DataFrame
    questions: pl.DataFrame

    @classmethod
    def from_rows(cls, rows: pl.DataFrame) -> Self:
        """Order rows by learner, time and position, and give each question its first tags.

        A row without a time stays next to the learner's row before it. The columns `skills`,
        `timestamp` and `fold` may be missing.
        """
        rows = rows.with_columns(
            pl.lit(None).alias(name) for name in ANSWERS if name not in rows.columns
        ).cast(ANSWERS)
        tags = pl.col("skills").filter(pl.col("skills").list.len() > 0).first()
        questions = (
            rows.group_by("question_id", maintain_order=True)
            .agg(tags)
            .with_columns(
                pl.col("skills").fill_null([]).list.unique().list.sort(),
                text=pl.lit(None, pl.String),
            )
        )
        first_seen = pl.int_range(pl.len()).alias("_position")
        answers = (
            rows.drop("skills")
            .with_columns(first_seen)
            .sort(pl.col("_position").min().over("learner_id"), order_time(), "_position")
            .drop("_position")
            .join(questions.drop("text"), on="question_id", how="left", maintain_order="left")
        )
        return cls(answers, questions)

    def filter(self, keep: pl.Expr) -> Self:
        return replace(self, answers=self.answers.filter(keep))

    def extras(self) -> list[pl.Expr]:
        """Each answer's `EXTRA_COLUMNS`, which are null where the log lacks the column."""
        return [
            (pl.col(name) if name in self.answers else pl.lit(None)).cast(kind).alias(name)
            for name, kind in EXTRA_COLUMNS.items()
        ]

    def histories(self) -> Iterator[list[Interaction]]:
        """Each learner's answers, in the order of `answers`."""
        seconds = pl.col("timestamp").dt.epoch("us") / 1e6
        columns = self.answers.select("question_id", "skills", "correct", seconds, *self.extras())
        rows = columns.iter_rows()
        for length in self.answers["learner_id"].rle().struct.field("len"):
            yield [
                Interaction(question, tuple(skills), *rest)
                for question, skills, *rest in islice(rows, length)
            ]


def order_time() -> pl.Expr:
    """The time by which a row is ordered: its own, or that of the learner's nearest timed row."""
    return pl.col("timestamp").forward_fill().backward_fill().over("learner_id")
