"""Listing a course's imports, and undoing one."""

import time
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from app.errors import ConflictError
from app.storage.catalogue import question_rows, unanswered
from app.storage.connection.course import CourseConnection, CourseDatabase
from app.storage.imports import answers, catalogue, edits, effects, names, register, voidings
from app.storage.imports.holders import NO_IMPORT
from app.storage.imports.register import Import
from app.transfer.importing.pace import in_chunks

# Stands for all that earlier releases imported.
EARLIER = "earlier"
# Live answers may wait for a transaction, so each takes about this many answers or questions.
CHUNK = 2000


class Effects(BaseModel):
    """What an undo takes."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    answers: int = Field(0, description="Answers that go.", examples=[180])
    learners: int = Field(0, description="Learners who have no others, and go.", examples=[30])
    questions: int = Field(0, description="Questions that only it brought.", examples=[6])
    regraded: int = Field(0, description="Answers that get their former result back.")
    retimed: int = Field(0, description="Answers that get their former time back.")
    withdrawn: int = Field(0, description="Answers that it voided, and that count again.")
    edits: int = Field(0, description="Questions and skills that get their former values back.")
    names: int = Field(0, description="Learners' names that only it brought.")
    shared: int = Field(0, description="Answers that stay, as another import has them too.")


class ListedImport(Effects):
    import_id: str = Field(examples=["9f2c41d07ab3"])
    name: str | None = Field(None, description="The file's, unless it has only one learner.")
    format: str | None = None
    started_at: datetime | None = None
    actor: str | None = None
    status: Literal["unfinished", "done", "undoing", "undone"] = Field(
        "done",
        description="An `unfinished` import or an `undoing` one is running, or was cut short.",
    )
    undoable: bool = Field(True, description="False for what earlier releases imported.")


def listed(connection: CourseConnection) -> list[ListedImport]:
    """Newest first. Run it in a snapshot."""
    taken = effects.of_imports(connection)
    found = [ListedImport(**i._asdict(), **taken[i.number]) for i in register.listed(connection)]
    if count := taken[NO_IMPORT]["answers"]:
        found.append(ListedImport(import_id=EARLIER, answers=count, undoable=False))
    return found


def undo(
    database: CourseDatabase, import_id: str, state_lifetime: timedelta, by: str
) -> ListedImport:
    """In short transactions, so the service keeps running. If it is interrupted, call it again."""
    if import_id == EARLIER:
        detail = "An earlier release did not note which import stored what, so it cannot be undone."
        raise ConflictError("not_undoable", detail, "import_id")
    undone = database.read(register.find, import_id)
    taken = Effects(**database.snapshot(effects.of_imports)[undone.number]).model_dump()
    database.write(register.begin_undo, undone, by, **taken)

    while database.write(voidings.take_back, undone, CHUNK // 10):
        pass
    database.write(_take_back_names, undone)
    # Until none is left, since a merge may move answers to a learner who is done.
    while held := database.read(answers.learners_of, undone.number):
        for learner_ids in _chunks(database, held):
            database.write(_take_back_answers, undone, learner_ids, state_lifetime)

    edited = database.read(edits.names, "question", undone.number)
    tagged = database.read(catalogue.tagged_by_live_answers, edited)
    for some in _chunks(database, dict.fromkeys(edited, 1)):
        database.write_alone(_take_back_questions, undone, some, tagged, by)
    database.write(catalogue.take_back_skills, undone)
    unanswered.sweep(database, even_if_marked=set(edited))
    database.write(register.remove, undone)
    return ListedImport(**undone._asdict() | {"status": "undone"}, **taken)


def _take_back_names(connection: CourseConnection, undone: Import) -> None:
    names.take_back(connection, undone.number)
    register.hold_undo(connection, undone)


def _take_back_answers(
    connection: CourseConnection, undone: Import, learner_ids: list[str], state_lifetime: timedelta
) -> None:
    answers.take_back(connection, undone.number, learner_ids, state_lifetime)
    register.hold_undo(connection, undone)


def _take_back_questions(
    connection: CourseConnection, undone: Import, edited: list[str], tagged: set[str], by: str
) -> None:
    """Those that have had answers are left to the sweep, which reads the log once for all."""
    catalogue.take_back_questions(connection, undone, edited, tagged, by)
    rows = question_rows.read(connection, edited).items()
    unanswered.remove(connection, (n for n, row in rows if row.from_answers and not row.answered))


def _chunks(database: CourseDatabase, sizes: Mapping[str, int]) -> Iterator[list[str]]:
    for chunk in in_chunks(sizes, CHUNK):
        began = time.monotonic()
        yield chunk
        # SQLite's writers poll for the lock and do not queue, so a service needs gaps.
        time.sleep(database.embedded * (time.monotonic() - began) / 2)
