"""The lock that keeps SQLite's checkpoints and writes apart.

SQLite from 3.7.0 to 3.51.2 can lose commits when one connection writes while another starts a
checkpoint (https://www.sqlite.org/wal.html#the_wal_reset_bug). Its own write lock does not prevent
that: a commit releases it before the automatic checkpoint, and even a TRUNCATE checkpoint goes on
without it after a timeout. So every write and checkpoint holds this lock until it has returned.
The checkpoint on closing needs none, since it runs only when no other connection is open.
"""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock

from sqlalchemy import exc


class WriteLock:
    """A transaction on an empty database beside the real one, which ends if its process dies.

    That is portable, and a tenth of the cost of `filelock`, which opens its file every time.
    """

    def __init__(self, database: Path, wait_seconds: float) -> None:
        self._database = database.resolve()
        self._wait_seconds = wait_seconds
        self._among_threads = Lock()
        self._connection: sqlite3.Connection | None = None

    @contextmanager
    def held(self) -> Iterator[None]:
        """It fails as a statement would, with SQLAlchemy's errors."""
        if not self._among_threads.acquire(timeout=self._wait_seconds):
            raise exc.TimeoutError
        try:
            connection = self._begin()
            try:
                yield
            finally:
                connection.rollback()
        finally:
            self._among_threads.release()

    def close(self) -> None:
        with self._among_threads:
            if self._connection:
                self._connection.close()
                self._connection = None

    def _begin(self) -> sqlite3.Connection:
        try:
            self._connection = self._connection or self._connect()
            self._connection.execute("BEGIN IMMEDIATE")
        except sqlite3.Error as error:
            raise exc.OperationalError(None, None, error) from error
        return self._connection

    def _connect(self) -> sqlite3.Connection:
        path = Path(f"{self._database}-lock")
        connection = sqlite3.connect(path, self._wait_seconds, check_same_thread=False)
        connection.execute("PRAGMA journal_mode = MEMORY")
        # As SQLite does for its own files, so that a command run by root locks no service out.
        with suppress(OSError):
            like = self._database.stat()
            path.chmod(like.st_mode)
            if sys.platform != "win32":
                os.chown(path, like.st_uid, like.st_gid)
        return connection
