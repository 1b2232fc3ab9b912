"""Bringing a database up to this release's schema."""

import logging
import time

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, func, select
from sqlalchemy.exc import DBAPIError

from app.errors import BusyError, UnavailableError
from app.settings import Settings
from app.storage.connection.database import Database, database_url
from models.errors import UserError

logger = logging.getLogger(__name__)

_WAIT_SECONDS = 0.25
_ADVISORY_LOCK = int.from_bytes(b"ktserve")


def open_database(settings: Settings) -> Database:
    """Connect and migrate. Of processes that start together, one migrates and the others wait."""
    url = database_url(settings)
    database = Database(url, settings.database_connections)
    try:
        _migrate_or_wait(database)
    except (UnavailableError, DBAPIError) as error:
        database.close()
        failure = error if isinstance(error, DBAPIError) else error.__cause__ or error
        cause = str(getattr(failure, "orig", failure)).partition("\n")[0]
        raise UserError(f"Cannot open the database {url.set(query={})}: {cause}") from error
    return database


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "migrations:")
    return config


def _migrate_or_wait(database: Database) -> None:
    """A process that waits holds no transaction, which would take a place in a pooler."""
    waiting = False
    while not database.read(_is_current):
        try:
            database.migrate(_upgrade)
            database.scrub()  # SQLite's write-ahead log would stay as large as the database.
        except BusyError:
            if not waiting:
                logger.info("Waiting for another process to migrate the database")
            waiting = True
            time.sleep(_WAIT_SECONDS)


def _is_current(connection: Connection) -> bool:
    scripts = ScriptDirectory.from_config(alembic_config(connection))
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision and revision not in {script.revision for script in scripts.walk_revisions()}:
        raise UserError(
            f"The database is at schema {revision}, which this release does not know. "
            "Upgrade ktserve, or point it at a database of its own."
        )
    return revision == scripts.get_current_head()


def _upgrade(connection: Connection) -> None:
    lock = select(func.pg_try_advisory_xact_lock(_ADVISORY_LOCK))
    if connection.dialect.name == "postgresql" and not connection.scalar(lock):
        raise BusyError
    command.upgrade(alembic_config(connection), "head")
