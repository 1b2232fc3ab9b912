"""Finishes erasures in the background.

An erasure cannot reach another process's cache, a Redis that is down, a state that another replica
is about to store, or SQLite's write-ahead log under a long read. None of these is ever served.
"""

import logging
import time
from contextlib import suppress
from datetime import timedelta
from threading import Event, Thread

from app.errors import UnavailableError
from app.storage import erasure
from app.storage.database import Database
from app.tracing.cache import StateCache

logger = logging.getLogger(__name__)

_POLL_SECONDS = 2.0
# Longer than any write takes from its commit to storing the state.
_MARGIN_SECONDS = 60


class Sweeper:
    def __init__(self, database: Database, cache: StateCache, state_lifetime: timedelta) -> None:
        self._database = database
        self._cache = cache
        self._swept = time.time() - state_lifetime.total_seconds()
        self._compacted: set[int] = set()
        self._stopping = Event()
        self._thread = Thread(target=self._run, name="sweeper", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stopping.wait(_POLL_SECONDS):
            try:
                with suppress(UnavailableError):
                    self._sweep()
            except Exception:
                logger.exception("Cannot sweep up after erasures")

    def _sweep(self) -> None:
        began = time.time()
        within = timedelta(seconds=began - self._swept + _MARGIN_SECONDS)
        surrogates = self._database.read(erasure.erased_states, within)
        if not surrogates:
            self._swept = began
            return
        dropped = self._cache.drop(surrogates)
        if not self._compacted.issuperset(surrogates):
            self._database.compact()
            self._compacted = set(surrogates)
        if self._database.scrub() and dropped:
            self._swept = began
