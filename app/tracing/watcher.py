"""Follows the registry in the background, so that requests find a new model loaded."""

import logging
from threading import Event, Thread

from app.errors import UnavailableError
from app.storage import registry
from app.storage.database import Database
from app.tracing.loaded import LoadedModels

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.5


class Watcher:
    def __init__(self, database: Database, models: LoadedModels) -> None:
        self._database = database
        self._models = models
        self._newest = database.read(registry.newest)
        self._stopping = Event()
        self._thread = Thread(target=self._watch, name="watcher", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def _watch(self) -> None:
        trouble = None
        while not self._stopping.wait(_POLL_SECONDS):
            try:
                self._look()
                trouble = None
            except UnavailableError as error:
                if error.code != trouble:
                    logger.exception("Cannot follow the model registry")
                trouble = error.code

    def _look(self) -> None:
        self._models.use(self._database.read(registry.deployed).active)
        newest = self._database.read(registry.newest)
        if newest != self._newest:
            self._newest = newest
            self._models.prepare(newest)
