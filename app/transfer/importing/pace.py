"""How many rows an import commits at a time, and when, so that live answers wait little."""

import math
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from app.storage.connection.database import Database, data_version
from app.storage.control import workers

T = TypeVar("T")
R = TypeVar("R")

# A chunk's transaction holds up live answers: on SQLite all, and on PostgreSQL the whole write
# batch of any replica that has an answer by one of its learners. So chunks are short.
CHUNK_ROWS = 500
# Where no live answer is likely to wait.
BULK_ROWS = 10_000
# These many such transactions are under way while the next rows are made ready.
BULK_WRITES = 2
_QUIET_SECONDS = 60


def in_chunks(sizes: Mapping[str, int], size: int) -> Iterator[list[str]]:
    """Names whose sizes add up to about `size`."""
    chunk, held = [], 0
    for nth, name in enumerate(sizes, 1):
        chunk.append(name)
        held += sizes[name]
        if held >= size or nth == len(sizes):
            yield chunk
            chunk, held = [], 0


class Pace:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.rows = CHUNK_ROWS
        self._resume = 0.0
        self._shared_until = -math.inf
        self._version = database.read(data_version) if database.embedded else 0
        self._look_for_writers()

    def newcomer_rows(self) -> int:
        return self.rows if self._shares_the_lock() else BULK_ROWS

    def returning_rows(self) -> int:
        """Only SQLite tells that nobody else is writing."""
        return self.newcomer_rows() if self._database.embedded else self.rows

    def write_all(self, write: Callable[[T], R], chunks: Iterable[T]) -> Generator[R]:
        """Each result in turn. The chunks must not overlap, as some are written at once.

        Close it, which waits for the writes under way.
        """

        def in_turn(chunk: T) -> R:
            with self.turn():
                return write(chunk)

        with ThreadPoolExecutor(1 if self._database.embedded else None) as writers:
            begun: deque[Future[R]] = deque()
            for chunk in chunks:
                begun.append(writers.submit(in_turn, chunk))
                # Beside other work a writer waits for the GIL, and so holds the lock longer.
                while len(begun) > (0 if self._shares_the_lock() else BULK_WRITES):
                    yield begun.popleft().result()
            yield from (each.result() for each in begun)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """SQLite's writers poll for the lock and do not queue, so a service needs gaps."""
        self._look_for_writers()
        if self._shares_the_lock():
            time.sleep(max(0, self._resume - time.monotonic()))
        began = time.monotonic()
        yield
        self._resume = began + (time.monotonic() - began) * 1.5

    def _shares_the_lock(self) -> bool:
        return time.monotonic() < self._shared_until

    def _look_for_writers(self) -> None:
        """Notice a running service on SQLite, or a commit by another process.

        Call it only between this import's transactions, when the pool lends the same connection.
        """
        if self._database.embedded:
            before, self._version = self._version, self._database.read(data_version)
            if self._version != before or (
                not self._shares_the_lock() and self._database.read(workers.alive)
            ):
                self._shared_until = time.monotonic() + _QUIET_SECONDS
