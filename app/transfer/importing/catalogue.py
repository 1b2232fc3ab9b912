"""What a file adds to the catalogue of questions and skills. Each change is noted for an undo."""

from typing import Any, cast

import polars as pl

from app.answers import tags
from app.answers.tags import Skills
from app.storage.catalogue import question_rows, questions, skills, voiding
from app.storage.connection.course import CourseConnection, CourseDatabase
from app.storage.imports import register
from app.storage.imports.catalogue import note
from app.storage.imports.register import Import
from app.storage.log import imported
from ingest.problems import listed, quoted
from ingest.skill_change import SkillChange

_CHUNK = 500

Given = dict[str, dict[str, Any]]  # by question id, the fields that a file states


def fill(
    database: CourseDatabase, begun: Import, described: pl.DataFrame, is_repeat: bool
) -> dict[str, Skills]:
    """Give tags and text to the questions that have none. Returns the tags that each then has.

    Only a new question becomes void, as the catalogue's word comes before a log's.
    """
    void = set(described.filter("void")["question_id"])

    def fill_some(connection: CourseConnection, given: Given) -> dict[str, Skills]:
        note(connection, begun, "question", given, replaces=False, is_repeat=is_repeat)
        offered = {name: own.get("skills", ()) for name, own in given.items()}
        new_void = void.intersection(given)
        new_void -= question_rows.read(connection, new_void).keys()
        stored = questions.fill(connection, offered, mark=False)
        if new_void:
            voiding.set_void(connection, dict.fromkeys(new_void, True), begun.actor)
        if texts := [(name, own["text"]) for name, own in given.items() if "text" in own]:
            imported.fill_texts(connection, texts)
        register.hold(connection, begun)
        return stored

    found: dict[str, Skills] = {}
    for part in described.select("question_id", "skills", "text").iter_slices(_CHUNK):
        found |= database.write(fill_some, _stated(part))
    return found


def update(database: CourseDatabase, begun: Import, bank: pl.DataFrame, is_repeat: bool) -> None:
    """A question bank replaces what the catalogue says. An empty cell replaces nothing."""

    def note_some(connection: CourseConnection, given: Given) -> None:
        described = {name: own | {"from_answers": False} for name, own in given.items()}
        note(connection, begun, "question", described, replaces=True, is_repeat=is_repeat)
        register.hold(connection, begun)

    for given in map(_stated, bank.iter_slices(_CHUNK)):
        database.write(note_some, given)
        changes = [own | {"question_id": name} for name, own in given.items()]
        voiding.put(database, cast(list[voiding.ChangeOrVoiding], changes), begun.actor)


def update_skills(
    connection: CourseConnection, begun: Import, changes: list[SkillChange], is_repeat: bool
) -> None:
    given: Given = {change["skill"]: dict(change) for change in changes}
    for own in given.values():
        del own["skill"]
        if "prerequisites" in own:
            own["prerequisites"] = tags.tidy(own["prerequisites"])
    note(connection, begun, "skill", given, replaces=True, is_repeat=is_repeat)
    skills.upsert(connection, changes)
    register.hold(connection, begun)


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


def _stated(part: pl.DataFrame) -> Given:
    rows = (row | {"skills": tuple(row["skills"]) or None} for row in part.to_dicts())
    stated = ({name: value for name, value in row.items() if value is not None} for row in rows)
    return {str(own.pop("question_id")): own for own in stated}
