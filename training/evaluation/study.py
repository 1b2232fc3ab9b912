"""What a backtest or a benchmark runs on: a file, and how it is read and cut."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from ingest.files import read_answers_in
from ingest.log import Log
from ingest.read_options import ReadOptions
from training.data import shaping

ROW = "row"


@dataclass(frozen=True)
class Study:
    file: Path
    questions: Path | None = None
    questions_encoding: str | None = None
    first_attempts: bool = False
    read_options: ReadOptions = field(default_factory=ReadOptions)
    tell: Callable[[dict[str, Any]], None] = lambda understood: None
    skills_as_questions: bool = False
    window: int | None = None
    seed: int = 0

    def read(self) -> Log:
        """Whole histories. The column `ROW` has each answer's place in the file."""
        reading = read_answers_in(self.file, self.read_options)
        self.tell(reading.understood())
        rows = reading.answers().with_row_index(ROW)
        if self.skills_as_questions:
            # `from_rows` gives every answer its question's first tags.
            rows = rows.with_columns(own_skills=pl.col("skills"))
        log = reading.log(rows)
        log = shaping.shaped(
            log, self.questions, self.questions_encoding, first_attempts=self.first_attempts
        )
        if self.skills_as_questions:
            log = shaping.skills_as_questions(log, "own_skills")
        return log
