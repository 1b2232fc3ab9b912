"""A course's imports. One has a row from before it stores anything until its undo has ended."""

import secrets
from datetime import datetime
from typing import Literal, NamedTuple

from sqlalchemy import delete, insert, select, update

from app.errors import ConflictError, NotFoundError
from app.storage.catalogue import catalogue_changes
from app.storage.connection.course import CourseConnection, next_number
from app.storage.connection.database import shared_now
from app.storage.control import audit
from app.storage.schema import THIS_COURSE, imports, in_course

_m = imports.c
_OWN = in_course(imports)

# An import that is running looks like one that died, and so does an undo.
Status = Literal["unfinished", "done", "undoing"]


class Import(NamedTuple):
    number: int
    import_id: str
    name: str | None
    format: str
    actor: str
    started_at: datetime
    status: Status


class Source(NamedTuple):
    name: str | None
    format: str
    fingerprint: int  # of all that was read from the file


_ALL = select(*(_m[name] for name in Import._fields)).where(_OWN).order_by(_m.number.desc())


def listed(connection: CourseConnection) -> list[Import]:
    """Newest first."""
    return [Import(*row) for row in connection.execute(_ALL)]


def find(connection: CourseConnection, import_id: str) -> Import:
    if row := connection.execute(_ALL.where(_m.import_id == import_id)).first():
        return Import(*row)
    detail = "This course has no such import. It may have been undone already."
    raise NotFoundError("unknown_import", detail, "import_id")


def of_file(connection: CourseConnection, source: Source) -> list[Import]:
    """The imports of the very same content, newest first."""
    query = _ALL.where(_m.fingerprint == source.fingerprint, _m.status != "undoing")
    return [Import(*row) for row in connection.execute(query)]


def begin(connection: CourseConnection, /, source: Source, by: str, **details: object) -> Import:
    """An unfinished import of the same file goes on, so that one undo takes all of it back."""
    catalogue_changes.lock(connection)
    earlier = of_file(connection, source)
    begun = next((each for each in earlier if each.status == "unfinished"), None)
    if begun is None:
        number, now = next_number(connection, _m.number), shared_now(connection.shared)
        # Random, so that the id of another course's import undoes nothing here.
        import_id = secrets.token_hex(6)
        begun = Import(number, import_id, source.name, source.format, by, now, "unfinished")
        # A repeat holds only what it changes, so it does not stand for the file.
        fingerprint = None if earlier else source.fingerprint
        row = begun._asdict() | {"course": THIS_COURSE, "fingerprint": fingerprint}
        connection.execute(insert(imports).values(row))
    audit.note(connection, by, "file_imported", import_id=begun.import_id, **details)
    return begun


def hold(connection: CourseConnection, begun: Import) -> None:
    """Call it last in each transaction of an import, so that an undo misses nothing."""
    if _locked_status(connection, begun) in (None, "undoing"):
        raise ConflictError("import_undone", "The import was undone while it ran.", "body")


def finish(connection: CourseConnection, begun: Import) -> None:
    running = (_m.import_id == begun.import_id) & (_m.status == "unfinished")
    connection.execute(update(imports).where(_OWN, running).values(status="done"))
    hold(connection, begun)


def begin_undo(connection: CourseConnection, /, undone: Import, by: str, **details: object) -> None:
    """It waits for the import's transactions that are under way, and refuses further ones."""
    change = update(imports).where(_OWN, _m.import_id == undone.import_id)
    connection.execute(change.values(status="undoing"))
    audit.note(connection, by, "import_undone", import_id=undone.import_id, **details)


def hold_undo(connection: CourseConnection, undone: Import) -> None:
    """As `hold`. Once another call has ended the undo, its number may be a new import's."""
    if _locked_status(connection, undone) is None:
        raise NotFoundError("unknown_import", "The import has just been undone.", "import_id")


def remove(connection: CourseConnection, undone: Import) -> None:
    connection.execute(delete(imports).where(_OWN, _m.import_id == undone.import_id))


def forget_fingerprints(connection: CourseConnection) -> None:
    """Last in an erasure: whoever guesses a small file's rows could confirm them by its hash."""
    known = _m.fingerprint.is_not(None)
    connection.execute(update(imports).where(_OWN, known).values(fingerprint=None))


def _locked_status(connection: CourseConnection, of: Import) -> Status | None:
    query = select(_m.status).where(_OWN, _m.import_id == of.import_id)
    status: Status | None = connection.scalar(query.with_for_update(read=True))
    return status
