"""Each uploaded file is imported in a process of its own.

The two processes exchange JSON over standard input and output. The settings hold secrets, which
other users of the machine could read on a command line.
"""

import json
import sys
from pathlib import Path
from typing import Any

import anyio
from pydantic import BaseModel, SecretStr
from pydantic_core import to_jsonable_python

from app.errors import InvalidError, UnavailableError
from app.settings import Settings
from app.storage.connection.course import CourseRef
from app.transfer.importing.options import ImportOptions

# -P keeps the working folder off the import path.
_CHILD = (sys.executable, "-P", "-X", "utf8", "-m", "app.transfer.importing.process")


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
    done = await anyio.run_process(_CHILD, input=sent, check=False)
    if done.returncode:
        raise RuntimeError(f"The import ended with status {done.returncode}.")
    return _report(ImportOutcome.model_validate_json(done.stdout))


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
