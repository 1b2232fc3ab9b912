"""Connections and transactions, alike on SQLite and PostgreSQL."""

import shutil
import sqlite3
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from enum import Enum, auto
from pathlib import Path
from threading import Lock
from typing import Any, Concatenate, ParamSpec, TypeVar

import psycopg
from sqlalchemy import URL, Connection, create_engine, event, exc, func, make_url, select
from sqlalchemy.pool import ConnectionPoolEntry

from app.errors import BusyError, UnavailableError
from app.settings import Settings
from app.storage.connection.outages import DISK_FULL, Outage, Outages
from app.storage.connection.pooler import POOLED_SINCE, IdleCloser, is_pooled
from app.storage.connection.sqlite_lock import WriteLock
from app.storage.connection.watchdog import ConnectionWatchdog, NoAnswerError
from models.errors import UserError

P = ParamSpec("P")
T = TypeVar("T")
Work = Callable[Concatenate[Connection, P], T]


class _Kind(Enum):
    READ = auto()
    SNAPSHOT = auto()
    WRITE = auto()
    PROMPT_WRITE = auto()
    WRITE_ONCE = auto()
    MIGRATION = auto()


# For the process of a job or an upload, which has at most this many transactions under way.
CHILD_CONNECTIONS = 3
_KEPT_CONNECTIONS = 8
_ATTEMPTS = 3
_OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError, NoAnswerError)
_DEADLOCK, _LOCK_TIMEOUT, _READ_ONLY, _IDLE_TIMEOUT = "40P01", "55P03", "25006", "25P03"
_SQLITE_WAIT_SECONDS = 30
# For a free connection, in this process's pool or in a pooler's.
_POOL_WAIT_SECONDS = 5
_TRIAL_BYTES = 1 << 20
_TRIAL_EVERY_SECONDS = 1.0
_SQLITE_SETUP = [
    "PRAGMA journal_mode = WAL",
    "PRAGMA synchronous = FULL",
    "PRAGMA foreign_keys = 1",
    # Always, since a row also leaves copies behind when it is updated or its page is split.
    "PRAGMA secure_delete = 1",
]
_SQLITE_BEGIN = {
    _Kind.SNAPSHOT: "BEGIN",
    _Kind.WRITE: "BEGIN IMMEDIATE",
    _Kind.PROMPT_WRITE: "BEGIN IMMEDIATE",
    _Kind.MIGRATION: "BEGIN IMMEDIATE",
}
_POSTGRESQL_SETTINGS = {
    # Every statement looks rows up by key. Otherwise the planner keeps a sequential scan that it
    # chose while a table was small, until the next ANALYZE.
    "enable_seqscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "jit": "off",
    "plan_cache_mode": "force_generic_plan",
    # A frozen process must not hold a learner's lock, and others' batches, for long.
    "lock_timeout": "3s",
    "idle_in_transaction_session_timeout": "20s",
}
_UNHURRIED = {"idle_in_transaction_session_timeout": "0"}
_FOR_WHOLE_TABLES = {
    **dict.fromkeys(("enable_seqscan", "enable_hashjoin", "enable_mergejoin"), "on"),
    **dict.fromkeys(("lock_timeout", "statement_timeout", *_UNHURRIED), "0"),
}
# Each kind's isolation level, and the settings in which it differs.
_POSTGRESQL_TRANSACTIONS: dict[_Kind, tuple[str, dict[str, str]]] = {
    _Kind.READ: ("READ COMMITTED", _UNHURRIED),
    _Kind.SNAPSHOT: ("REPEATABLE READ READ ONLY", _UNHURRIED),
    _Kind.WRITE: ("READ COMMITTED", {}),
    _Kind.PROMPT_WRITE: ("READ COMMITTED", {"lock_timeout": "50ms"}),
    _Kind.WRITE_ONCE: ("READ COMMITTED", {}),
    _Kind.MIGRATION: ("READ COMMITTED", _FOR_WHOLE_TABLES),
}
# A URL may override these.
_POSTGRESQL_TIMEOUTS = {"connect_timeout": "2", "tcp_user_timeout": "10000"}


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        path = settings.data_path("ktserve.db")
        path.touch(mode=0o600)
        return URL.create("sqlite", database=str(path))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (exc.ArgumentError, ValueError):
        url = URL.create("unreadable")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg", query={**_POSTGRESQL_TIMEOUTS, **url.query})
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise UserError(
        "KTSERVE_DATABASE_URL must look like postgresql://user:password@host/name "
        "or sqlite:///path/to/file.db."
    )


class Database:
    """Runs functions of a connection. One may be run again, so it must change nothing but SQL."""

    def __init__(self, url: URL, connections: int = CHILD_CONNECTIONS) -> None:
        """Besides its `connections`, it opens one to see whether a slow server is alive."""
        self.embedded = url.get_backend_name() == "sqlite"
        self._engine = create_engine(
            url,
            # Transactions are begun by hand, so that a lone query costs one round trip.
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            pool_size=min(connections, _KEPT_CONNECTIONS),
            max_overflow=max(0, connections - _KEPT_CONNECTIONS),
            pool_timeout=_POOL_WAIT_SECONDS,
            pool_use_lifo=True,
            connect_args={"timeout": _SQLITE_WAIT_SECONDS} if self.embedded else {},
        )
        self._write_lock: WriteLock | None = None
        if self.embedded:
            event.listen(self._engine, "connect", _set_up_sqlite)
            self._write_lock = WriteLock(Path(str(url.database)), _SQLITE_WAIT_SECONDS)
        else:
            event.listen(self._engine, "do_connect", self._connect_to_postgresql)
        self._watchdog = ConnectionWatchdog(self._engine)
        self._idle_closer = IdleCloser(self._engine)
        self._outages = Outages.at(url)
        self._trying = Lock()
        self._next_trial = 0.0

    def read(self, work: Work[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Each statement stands alone, and sees what was committed before it."""
        return self._run(_Kind.READ, lambda connection: work(connection, *args, **kwargs))

    def snapshot(self, work: Work[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """All statements see the same moment."""
        return self._run(_Kind.SNAPSHOT, lambda connection: work(connection, *args, **kwargs))

    def write(self, work: Work[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """One transaction, on disk when this returns."""
        return self._write(_Kind.WRITE, lambda connection: work(connection, *args, **kwargs))

    def write_promptly(self, work: Work[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """`write`, but it raises `BusyError` rather than wait long for a row."""
        return self._write(_Kind.PROMPT_WRITE, lambda connection: work(connection, *args, **kwargs))

    def write_once(self, work: Work[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """For one autocommitted statement. It is never retried after a lost connection."""
        return self._write(_Kind.WRITE_ONCE, lambda connection: work(connection, *args, **kwargs))

    def migrate(self, work: Callable[[Connection], None]) -> None:
        """`write`, with no limit on its time. `BusyError` says that SQLite's lock is taken."""
        self._run(_Kind.MIGRATION, work)

    def write_fault(self) -> str | None:
        """Why writes fail while reads go on. It tries a write itself to detect recovery."""
        if self.embedded:
            if shutil.disk_usage(Path(str(self._engine.url.database)).parent).free < _TRIAL_BYTES:
                self._outages.failed(Outage(DISK_FULL, "less than 1 MiB is free"))
                return DISK_FULL
            suspect = False
        else:
            suspect = self.read(_is_read_only)
        if suspect or self._outages.write_fault:
            with suppress(UnavailableError):
                self._try_writing()
        return fault.cause if (fault := self._outages.write_fault) else None

    def scrub(self) -> bool:
        """Empty SQLite's write-ahead log, which holds deleted rows. False if it is in use."""
        return not self.embedded or self._run(_Kind.WRITE_ONCE, empty_wal)

    def close(self) -> None:
        self._watchdog.stop()
        self._idle_closer.stop()
        self._engine.dispose()
        if self._write_lock:
            self._write_lock.close()

    def _connect_to_postgresql(
        self, _dialect: object, entry: ConnectionPoolEntry, arguments: Any, options: Any
    ) -> psycopg.Connection:
        driver = psycopg.connect(*arguments, **options, autocommit=True)
        try:
            with self._watchdog.watching(driver, _POOL_WAIT_SECONDS):
                if is_pooled(driver):
                    # The session is shared, so it can hold no prepared statement and no setting.
                    driver.prepare_threshold = None
                    entry.info[POOLED_SINCE] = time.monotonic()
                    self._watchdog.allow_for_pooler(driver)
                else:
                    driver.execute(_set("SESSION", _POSTGRESQL_SETTINGS).encode())
        except BaseException:
            driver.close()
            raise
        return driver

    def _begin(self, connection: Connection, kind: _Kind) -> None:
        if self.embedded:
            if kind in _SQLITE_BEGIN:
                connection.exec_driver_sql(_SQLITE_BEGIN[kind])
            return
        level, settings = _POSTGRESQL_TRANSACTIONS[kind]
        begin = f"BEGIN ISOLATION LEVEL {level}; "
        if POOLED_SINCE in connection.info:
            # This is where a call queues for one of the pooler's connections.
            driver = connection.connection.dbapi_connection
            with self._watchdog.watching(driver, _POOL_WAIT_SECONDS):
                connection.exec_driver_sql(begin + _set("LOCAL", _POSTGRESQL_SETTINGS | settings))
        elif kind not in (_Kind.READ, _Kind.WRITE_ONCE):
            connection.exec_driver_sql(begin + _set("LOCAL", settings))

    def _write(self, kind: _Kind, work: Callable[[Connection], T]) -> T:
        result = self._run(kind, work)
        if self._outages.write_fault:
            with suppress(UnavailableError):
                self.write_fault()
        return result

    def _try_writing(self) -> None:
        """Clear a write fault if a write that needs new disk space succeeds."""
        if time.monotonic() < self._next_trial or not self._trying.acquire(blocking=False):
            return
        try:
            self._run(_Kind.WRITE, _take_room)
            self._outages.write_fault = None
        finally:
            self._next_trial = time.monotonic() + _TRIAL_EVERY_SECONDS
            self._trying.release()

    def _run(self, kind: _Kind, work: Callable[[Connection], T]) -> T:
        attempt = 1
        lock = None if kind in (_Kind.READ, _Kind.SNAPSHOT) else self._write_lock
        while True:
            committing = False
            try:
                self._watchdog.check()
                with (
                    lock.held() if lock else nullcontext(),
                    self._engine.connect() as connection,
                    # A server that a migration keeps busy may be slow to answer the watchdog.
                    nullcontext()
                    if kind is _Kind.MIGRATION
                    else self._watchdog.watching(connection.connection.dbapi_connection),
                ):
                    self._begin(connection, kind)
                    committing = kind is _Kind.WRITE_ONCE
                    result = work(connection)
                    committing = True
                    connection.commit()
                self._outages.succeeded()
                return result
            except (exc.DBAPIError, exc.TimeoutError, NoAnswerError) as error:
                fault = getattr(error, "orig", None)
                state = getattr(fault, "sqlstate", None)
                locked = getattr(fault, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
                if state == _LOCK_TIMEOUT or (locked and kind is _Kind.MIGRATION):
                    raise BusyError from error
                # The driver may report a lost connection as a plain `DatabaseError`.
                stale = getattr(error, "connection_invalidated", False)
                if state == _READ_ONLY:
                    self._engine.dispose()  # After a failover, new connections reach the primary.
                elif not (stale or state == _IDLE_TIMEOUT or isinstance(error, _OUTAGES)):
                    raise
                # A commit that failed may yet have happened, so that one is never repeated.
                if committing or attempt == _ATTEMPTS or not (stale or state == _DEADLOCK):
                    raise self._outages.failed(Outage.of(error)) from error
                attempt += 1


def _set_up_sqlite(driver: Any, _entry: object) -> None:
    for statement in _SQLITE_SETUP:
        driver.execute(statement)


def _set(scope: str, settings: dict[str, str]) -> str:
    return "; ".join(f"SET {scope} {name} = '{value}'" for name, value in settings.items())


def _is_read_only(connection: Connection) -> bool:
    setting: str = connection.exec_driver_sql("SHOW transaction_read_only").scalar_one()
    return setting == "on"


def _take_room(connection: Connection) -> None:
    """A small write proves nothing, since it may fit in the space that a file has already."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(f"CREATE TABLE trial AS SELECT zeroblob({_TRIAL_BYTES})")
        connection.exec_driver_sql("DROP TABLE trial")
        return
    # Rows of a kilobyte, as longer ones are compressed. A role that may make no temporary table
    # has still got past the check for a read-only server, which comes first.
    rows = f"SELECT repeat('x', 1024) FROM generate_series(1, {_TRIAL_BYTES >> 10})"
    connection.exec_driver_sql(
        f"DO $$ BEGIN CREATE TEMPORARY TABLE trial ON COMMIT DROP AS {rows};"
        " EXCEPTION WHEN insufficient_privilege THEN NULL; END $$"
    )


def empty_wal(connection: Connection) -> bool:
    """Outside a transaction, and with the `WriteLock` held."""
    # Writers wait for as long as this does, and a reader may be an export.
    connection.exec_driver_sql("PRAGMA busy_timeout = 200")
    try:
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {_SQLITE_WAIT_SECONDS * 1000}")


def data_version(connection: Connection) -> int:
    """On SQLite, a number that changes when another connection commits."""
    version: int = connection.exec_driver_sql("PRAGMA data_version").scalar_one()
    return version


def shared_now(connection: Connection) -> datetime:
    """The time on the database's machine: the one clock that all processes agree on."""
    if connection.dialect.name == "sqlite":
        return datetime.now(UTC)
    moment: datetime = connection.execute(select(func.clock_timestamp())).scalar_one()
    return moment.astimezone(UTC)
