"""Finishes erasures, and does other chores that no request waits for, in the background.

An erasure cannot reach another process's cache, a Redis that is down, a state that another replica
is about to store, the old copies of rows in SQLite's files, or an upload whose process was killed.
None of these is ever served.
"""

import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from app.inference.cache import StateCache
from app.scheduler import Chore
from app.storage.connection.database import Database
from app.storage.privacy import erasure, vacuum
from app.storage.privacy.upload_folder import remove_abandoned_uploads

_POLL_SECONDS = 2.0
# Seldom, since the temporary folder may hold very many entries.
_UPLOADS_EVERY_SECONDS = 60
_STATES_AT_ONCE = 1000
# Longer than any write takes from its commit to storing the state.
_MARGIN_SECONDS = 60


class Sweeper:
    def __init__(self, database: Database, cache: StateCache, state_lifetime: timedelta) -> None:
        self._database = database
        self._cache = cache
        self._swept = time.time() - state_lifetime.total_seconds()

    def chores(self, *writers: Callable[[], bool]) -> list[Chore]:
        """Each of the `writers` takes a short step, and leaves others half of the time."""
        return [
            Chore(remove_abandoned_uploads, _UPLOADS_EVERY_SECONDS, at_once=True),
            Chore(self._drop_states, _POLL_SECONDS, rest=20),  # A deleted course leaves very many.
            Chore(partial(vacuum.wipe_if_due, self._database), _POLL_SECONDS),
            *(Chore(step, _POLL_SECONDS, rest=1) for step in writers),
        ]

    def _drop_states(self) -> None:
        began = time.time()
        within = timedelta(seconds=began - self._swept + _MARGIN_SECONDS)
        erased = self._database.read(erasure.erased_states, within)
        starts = range(0, len(erased), _STATES_AT_ONCE)
        if all(self._cache.drop(erased[at : at + _STATES_AT_ONCE]) for at in starts):
            self._swept = began
