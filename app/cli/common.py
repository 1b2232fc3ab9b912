"""What the commands share. Imports that take time wait until they are needed."""

import json
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from rich.console import Console

if TYPE_CHECKING:
    from app.storage.database import Database
    from training.log import Log

# Standard output is kept for results. Users' text is never read as markup.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False, default=str))


def database() -> "Database":
    """The configured database, migrated."""
    from app.settings import Settings
    from app.storage.migrate import open_database

    return open_database(Settings())


def stored_log() -> "tuple[Log, datetime]":
    """The whole stored log, and the moment at which it was read."""
    from app.storage.stored_log import read_log

    cutoff = datetime.now(UTC)
    return database().snapshot(read_log), cutoff
