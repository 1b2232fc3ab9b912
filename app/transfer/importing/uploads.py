"""Each uploaded file is imported in a process of its own.

The two processes exchange JSON over standard input and output. The settings hold secrets, which
other users of the machine could read on a command line. While the child reads the file its
memory is limited: a line with a number sets the limit, and one with 0 lifts it.
"""

import json
from pathlib import Path
from typing import Any

import anyio
from pydantic import BaseModel, SecretStr
from pydantic_core import to_jsonable_python

from app.errors import InvalidError, UnavailableError
from app.settings import Settings
from app.storage.connection.course import CourseRef
from app.transfer.importing.options import ImportOptions
from ingest.child import Child, started


class ImportRequest(BaseModel):
    settings: dict[str, Any]
    course: tuple[str, int]  # its id and number
    file: Path
    options: ImportOptions
    actor: str


class ImportOutcome(BaseModel):
    """One of the fields is set."""

    report: dict[str, Any] | None = None
    refusal: str | None = None
    unavailable: tuple[str, str] | None = None  # a code and its detail
    crash: str | None = None  # where it happened; the message may quote learner ids


async def import_upload(
    settings: Settings, course: CourseRef, file: Path, options: ImportOptions, actor: str
) -> dict[str, Any]:
    request = ImportRequest(
        settings=settings.model_dump(),
        course=(course.course_id, course.number),
        file=file,
        options=options,
        actor=actor,
    )
    sent = json.dumps(request.model_dump(), default=_revealed).encode()
    with started("app.transfer.importing.process", sent) as child:
        outcome = await anyio.to_thread.run_sync(_outcome, child, file, abandon_on_cancel=True)
    return _report(outcome)


def _outcome(child: Child, file: Path) -> ImportOutcome:
    while (line := child.output.readline()).strip().isdigit():
        child.limit = int(line)
    if not (failure := child.failure()):
        return ImportOutcome.model_validate_json(line)
    if not child.limit:
        raise RuntimeError(f"The import ended with status {child.process.returncode}.")
    return ImportOutcome(refusal=f"{file.name}: {failure}")


def _revealed(value: object) -> object:
    return value.get_secret_value() if isinstance(value, SecretStr) else to_jsonable_python(value)


def _report(outcome: ImportOutcome) -> dict[str, Any]:
    if outcome.refusal is not None:
        raise InvalidError("import_refused", outcome.refusal, "body")
    if outcome.unavailable is not None:
        raise UnavailableError(*outcome.unavailable)
    if outcome.report is None:
        raise RuntimeError(f"The import failed with {outcome.crash}")
    return outcome.report
