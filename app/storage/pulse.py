"""Notices a PostgreSQL that has frozen or been cut off, which no socket would report."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Lock, Thread
from typing import Any

import psycopg
from sqlalchemy import Connection, Engine

from app.errors import database_unavailable

_SUSPICIOUS_SECONDS = 1.0
_POLL_SECONDS = 0.5


class Pulse:
    """When a call takes long, this tries a new connection. If that times out too, the calls in
    flight are cut off, and new ones fail at once until the server answers again.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._calls: dict[Any, float] = {}  # when each began, by the driver's connection
        self._lock = Lock()
        self._silent = False
        self._stopping = Event()
        if engine.dialect.name == "postgresql":
            Thread(target=self._watch, name="pulse", daemon=True).start()

    def check(self) -> None:
        if self._silent:
            raise database_unavailable()

    @contextmanager
    def watching(self, connection: Connection) -> Iterator[None]:
        driver = connection.connection.dbapi_connection
        with self._lock:
            self._calls[driver] = time.monotonic()
        try:
            yield
        finally:
            with self._lock:
                self._calls.pop(driver, None)

    def stop(self) -> None:
        self._stopping.set()

    def _watch(self) -> None:
        while not self._stopping.wait(_POLL_SECONDS):
            with self._lock:
                oldest = min(self._calls.values(), default=time.monotonic())
            if self._silent or time.monotonic() - oldest > _SUSPICIOUS_SECONDS:
                self._silent = self._times_out()
            if self._silent:
                self._cut_off()

    def _times_out(self) -> bool:
        arguments, options = self._engine.dialect.create_connect_args(self._engine.url)
        try:
            psycopg.connect(*arguments, **options).close()
        except psycopg.Error as error:
            return isinstance(error, psycopg.errors.ConnectionTimeout)
        return False

    def _cut_off(self) -> None:
        with self._lock:
            for driver in self._calls:
                with (
                    suppress(OSError, psycopg.Error),
                    socket.socket(fileno=socket.dup(driver.fileno())) as line,
                ):
                    line.shutdown(socket.SHUT_RDWR)
