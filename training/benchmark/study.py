"""What a benchmark runs on: a file, and how it is read, cut and divided."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from training import shaping
from training.folds import with_folds
from training.log import Log
from training.readers import read_file


@dataclass(frozen=True)
class Study:
    file: Path
    questions: Path | None = None
    first_attempts: bool = False
    skills_as_questions: bool = False
    window: int | None = None
    seed: int = 0

    def read(self) -> Log:
        """Whole histories, each in a fold."""
        rows = read_file(self.file, datetime.now(UTC)).rows.drop("line", "event_id", "metadata")
        if self.skills_as_questions:
            # `from_rows` gives every answer its question's first tags.
            rows = rows.with_columns(own_skills=pl.col("skills"))
        log = Log.from_rows(rows)
        log = shaping.shaped(log, self.questions, first_attempts=self.first_attempts)
        if self.skills_as_questions:
            log = shaping.skills_as_questions(log, "own_skills")
        return with_folds(log, self.seed)
