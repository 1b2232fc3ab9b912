"""Connections and transactions, alike on SQLite and PostgreSQL."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import URL, Connection, create_engine, event, exc, func, make_url, select

from app.errors import UnavailableError
from app.settings import Settings
from models.errors import UserError

P = ParamSpec("P")
T = TypeVar("T")
Work = Callable[Concatenate[Connection, P], T]

_ATTEMPTS = 3
_DEADLOCK = "40P01"
_SETUP = {
    "sqlite": ["PRAGMA journal_mode = WAL", "PRAGMA synchronous = FULL", "PRAGMA foreign_keys = 1"],
    # Every statement looks rows up by key. Left free, the planner keeps a scan that it chose
    # while a table was small, until the next ANALYZE.
    "postgresql": [
        "SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;"
        " SET jit = off"
    ],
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

    def __init__(self, url: URL) -> None:
        self.embedded = url.get_backend_name() == "sqlite"
        self._engine = create_engine(
            url,
            # Transactions are begun by hand, so that a lone query costs one round trip.
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            pool_size=8,
            max_overflow=8,
            pool_timeout=5,
            pool_use_lifo=True,
            connect_args={"timeout": 30} if self.embedded else {},
        )
        event.listen(self._engine, "connect", self._set_up)

    def read(self, work: Work[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Each statement sees what was committed when it began."""
        return self._run(None, lambda connection: work(connection, *args, **kwargs))

    def snapshot(self, work: Work[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """All statements see the same moment."""
        begin = "BEGIN" if self.embedded else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        return self._run(begin, lambda connection: work(connection, *args, **kwargs))

    def write(self, work: Work[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """One transaction, on disk when this returns."""
        begin = "BEGIN IMMEDIATE" if self.embedded else "BEGIN ISOLATION LEVEL READ COMMITTED"
        return self._run(begin, lambda connection: work(connection, *args, **kwargs))

    def close(self) -> None:
        self._engine.dispose()

    def _set_up(self, connection: Any, _record: object) -> None:
        for statement in _SETUP[self._engine.dialect.name]:
            connection.execute(statement)

    def _run(self, begin: str | None, work: Callable[[Connection], T]) -> T:
        attempt = 1
        while True:
            committing = False
            try:
                with self._engine.connect() as connection:
                    if begin:
                        connection.exec_driver_sql(begin)
                    result = work(connection)
                    committing = True
                    connection.commit()
                    return result
            except (exc.OperationalError, exc.InterfaceError, exc.TimeoutError) as error:
                # A commit that failed may yet have happened, so that one is never repeated.
                if committing or attempt == _ATTEMPTS or not _is_passing(error):
                    raise UnavailableError(
                        "database_unavailable", "The database cannot be used at the moment."
                    ) from error
                attempt += 1


def _is_passing(error: exc.SQLAlchemyError) -> bool:
    """Whether a pooled connection had gone stale, or this side of a deadlock was given up."""
    return isinstance(error, exc.DBAPIError) and (
        error.connection_invalidated or getattr(error.orig, "sqlstate", None) == _DEADLOCK
    )


def shared_now(connection: Connection) -> datetime:
    """The time on the database's machine: the one clock that all processes agree on."""
    if connection.dialect.name == "sqlite":
        return datetime.now(UTC)
    moment: datetime = connection.execute(select(func.clock_timestamp())).scalar_one()
    return moment.astimezone(UTC)
