"""What the commands share. Imports that take time wait until they are needed."""

import atexit
import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.table import Column, Table

from models.errors import UserError

if TYPE_CHECKING:
    from app.storage.connection.course import CourseDatabase
    from app.storage.connection.database import Database
    from ingest.log import Log

# Standard output is kept for results. Users' text is never read as markup.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def valid_id(text: str) -> str:
    """In the spelling in which it is stored, as the API would take it."""
    from app.answers.fields import TextId

    return _valid(TextId, text)


def valid_learner_id(text: str) -> str:
    from app.answers.fields import TextLearnerId

    return _valid(TextLearnerId, text)


def valid_label(text: str | None) -> str | None:
    from app.answers.fields import Label

    return text and _valid(Label, text)


def _valid(kind: Any, text: str) -> str:
    from pydantic import TypeAdapter, ValidationError

    try:
        return str(TypeAdapter(kind).validate_python(text))
    except ValidationError as error:
        raise typer.BadParameter(f"{error.errors()[0]['msg']}.") from None


AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
CourseId = Annotated[
    str, typer.Option("--course", metavar="ID", callback=valid_id, help="The course to work on.")
]


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False, default=str))


def print_rows(rows: Sequence[Mapping[str, object]], *, as_json: bool) -> None:
    if as_json:
        print_json(rows)
    elif not rows:
        console.print("There are none.")
    else:
        table = Table(*(Column(name, overflow="fold") for name in rows[0]), box=None)
        for row in rows:
            table.add_row(*map(_cell, row.values()))
        Console(markup=False, emoji=False, highlight=False, width=max(console.width, 120)).print(
            table
        )


def _cell(value: object) -> str:
    match value:
        case None | False:
            return ""
        case True:
            return "yes"
        case float():
            return f"{value:.4f}"
        case list():
            return ", ".join(value) or "none"
        case dict():
            return "; ".join(f"{name}: {_cell(v)}" for name, v in value.items() if _cell(v))
        case datetime():
            return f"{value:%Y-%m-%d %H:%M} UTC"
    return str(value)


def database() -> "Database":
    """The configured database, migrated."""
    from app.settings import Settings
    from app.storage.connection.migrate import open_database

    opened = open_database(Settings())
    atexit.register(opened.close)  # Only then is all of SQLite's data in its one file.
    return opened


def course_database(course_id: str) -> "CourseDatabase":
    from app.errors import NotFoundError
    from app.storage.control.courses import open_course

    try:
        return open_course(database(), course_id)
    except NotFoundError:
        raise UserError(
            f"There is no course {course_id!r}. `ktserve courses list` shows those that there "
            "are, and `ktserve courses create` makes one."
        ) from None


def stored_log(course_id: str) -> "tuple[Log, datetime]":
    """The whole stored log, and the moment at which it was read."""
    from app.storage.log.stored_log import read_log

    cutoff = datetime.now(UTC)
    return course_database(course_id).snapshot(read_log), cutoff
