"""What a file adds to the catalogue of questions."""

from typing import cast

import polars as pl

from app.answers.tags import Skills
from app.storage.catalogue import question_rows, questions, voiding
from app.storage.connection.course import CourseConnection, CourseDatabase
from app.storage.control import audit
from app.storage.log import imported
from training.data.readers.problems import listed, quoted

_CHUNK = 500


def fill(database: CourseDatabase, described: pl.DataFrame) -> dict[str, Skills]:
    """Give tags and text to the questions that have none. Returns the tags that each then has."""
    tags: dict[str, Skills] = {}
    for part in described.iter_slices(_CHUNK):
        tags |= database.write(_fill, part)
    return tags


def update(database: CourseDatabase, bank: pl.DataFrame) -> None:
    """A question bank replaces what the catalogue says. An empty cell replaces nothing."""
    for part in bank.iter_slices(_CHUNK):
        rows = (row | {"skills": tuple(row["skills"]) or None} for row in part.to_dicts())
        changes = [
            {name: value for name, value in row.items() if value is not None} for row in rows
        ]
        voiding.put(database, cast(list[voiding.ChangeOrVoiding], changes), audit.IMPORT)


def unmatched_warning(database: CourseDatabase, bank: pl.DataFrame) -> str | None:
    """For a bank that names no answered question, as when its ids are spelt another way."""
    if bank.is_empty() or (example := database.read(questions.first_answered)) is None:
        return None
    for part in bank.iter_slices(_CHUNK):
        stored = database.read(question_rows.read, part["question_id"].to_list())
        if any(row.answered for row in stored.values()):
            return None
    return (
        "None of the file's ids is that of an answered question, so it tags no answer. "
        f"The file has {listed(bank['question_id'].head(2))}, and answers have ids like "
        f"{quoted(example)}."
    )


def _fill(connection: CourseConnection, part: pl.DataFrame) -> dict[str, Skills]:
    tags = part.select("question_id", "skills").iter_rows()
    stored = questions.fill(
        connection, {question_id: tuple(skills) for question_id, skills in tags}, mark=False
    )
    if texts := part.select("question_id", "text").drop_nulls().rows():
        imported.fill_texts(connection, texts)
    return stored
