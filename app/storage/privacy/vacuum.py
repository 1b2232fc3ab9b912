"""Rebuilds SQLite's file after erasures, so that it holds no copy of what was deleted.

`secure_delete` overwrites a deleted row, but not the copies that it left in pages which it was
moved out of. Only VACUUM reaches those, and writes wait while it copies the whole file.
"""

import logging
from datetime import timedelta

from sqlalchemy import Connection, delete, exc, func, select, update
from sqlalchemy.dialects.sqlite import insert

from app.storage.connection.database import Database, empty_wal, shared_now
from app.storage.schema import pending_wipe

logger = logging.getLogger(__name__)

_w = pending_wipe.c

# One VACUUM serves all the erasures of this time, which is about a hundred times its own.
_DELAY_PER_MEGABYTE = timedelta(seconds=1)


def request_wipe(connection: Connection) -> None:
    """In the transaction that deletes the rows, so that the request outlasts the process."""
    if connection.dialect.name == "sqlite":
        new = insert(pending_wipe).values(id=1, requested_at=shared_now(connection))
        first = {"requested_at": func.coalesce(_w.requested_at, new.excluded.requested_at)}
        connection.execute(new.on_conflict_do_update(index_elements=[_w.id], set_=first))


def wipe_if_due(database: Database) -> None:
    if database.embedded and database.read(_is_due):
        database.write_once(_wipe)


def _is_due(connection: Connection) -> bool:
    pending = connection.execute(select(_w.requested_at)).first()
    if pending is None or pending.requested_at is None:
        return pending is not None
    size = "SELECT page_size * page_count / 1e6 FROM pragma_page_size, pragma_page_count"
    megabytes: float = connection.exec_driver_sql(size).scalar_one()
    # A clock that was put back must not hold the request up.
    waited: timedelta = abs(shared_now(connection) - pending.requested_at)
    return waited >= megabytes * _DELAY_PER_MEGABYTE


def _wipe(connection: Connection) -> None:
    """Each statement commits, and no other write comes between them."""
    # Under a long read, each VACUUM would add a copy of the file to the write-ahead log.
    if not _is_due(connection) or not empty_wal(connection):
        return
    if connection.scalar(select(_w.requested_at)) is not None:
        # A VACUUM that fails, or is killed, is tried again only after a whole delay.
        connection.execute(update(pending_wipe).values(requested_at=shared_now(connection)))
        try:
            connection.exec_driver_sql("VACUUM")
        except exc.OperationalError as error:
            logger.error("Erased rows may linger until a later VACUUM succeeds: %s", error.orig)
            empty_wal(connection)  # It may have filled the disk.
            return
        connection.execute(update(pending_wipe).values(requested_at=None))
    if empty_wal(connection):
        connection.execute(delete(pending_wipe))
