"""Finishes erasures, and does other chores that no request waits for, in the background.

An erasure cannot reach another process's cache, a Redis that is down, a state that another replica
is about to store, the old copies of rows in SQLite's files, or an upload whose process was killed.
None of these is ever served.
"""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from threading import Event, Thread

from app.errors import UnavailableError
from app.inference.cache import StateCache
from app.storage.connection.database import Database
from app.storage.privacy import erasure, vacuum
from app.storage.privacy.upload_folder import remove_abandoned_uploads

logger = logging.getLogger(__name__)

_POLL_SECONDS = 2.0
# Seldom, since the temporary folder may hold very many entries.
_UPLOADS_EVERY_SECONDS = 60
# A writer that waits for SQLite's lock looks again at least this often.
_PAUSE_SECONDS = 0.1
_STATES_AT_ONCE = 1000
# Longer than any write takes from its commit to storing the state.
_MARGIN_SECONDS = 60


class Sweeper:
    def __init__(
        self,
        database: Database,
        cache: StateCache,
        state_lifetime: timedelta,
        chores: Sequence[Callable[[], bool]],
    ) -> None:
        """Each of the `chores` takes a short step, and says whether more may be left."""
        self._chores = chores
        self._drop_at = 0.0
        self._database = database
        self._cache = cache
        self._swept = time.time() - state_lifetime.total_seconds()
        self._uploads_due = 0.0
        self._stopping = Event()
        self._thread = Thread(target=self._run, name="sweeper", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        tasks = (self._remove_uploads, self._drop_states, self._wipe, *self._chores)
        pause = _POLL_SECONDS
        while not self._stopping.wait(pause):
            pause = _POLL_SECONDS
            for task in tasks:
                began = time.monotonic()
                try:
                    with suppress(UnavailableError):
                        if task():
                            # Other writers get half of the time at least.
                            self._stopping.wait(max(_PAUSE_SECONDS, time.monotonic() - began))
                            pause = 0
                except Exception:
                    logger.exception("A chore in the background failed")

    def _remove_uploads(self) -> None:
        if time.monotonic() >= self._uploads_due:
            self._uploads_due = time.monotonic() + _UPLOADS_EVERY_SECONDS
            remove_abandoned_uploads()

    def _drop_states(self) -> None:
        if (began := time.time()) < self._drop_at:
            return
        within = timedelta(seconds=began - self._swept + _MARGIN_SECONDS)
        erased = self._database.read(erasure.erased_states, within)
        starts = range(0, len(erased), _STATES_AT_ONCE)
        if all(self._cache.drop(erased[at : at + _STATES_AT_ONCE]) for at in starts):
            self._swept = began
        # A deleted course can leave very many, and those get longer pauses.
        self._drop_at = began + max(_POLL_SECONDS, 20 * (time.time() - began))

    def _wipe(self) -> None:
        vacuum.wipe_if_due(self._database)
