"""The models that this process has loaded: on demand, in the background, and within a limit."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from threading import Lock
from typing import TypeVar
from weakref import WeakValueDictionary

from cachetools import TTLCache

from app.errors import NotFoundError, UnavailableError
from app.memory import BoundedCache, release_free_memory
from app.registry.bundles import Bundles
from app.settings import Settings
from app.storage.connection.course import CourseDatabase, CourseRef
from app.storage.connection.database import Database
from models.errors import BundleError, DeviceError
from models.interface import Model
from models.renamed import Rename, renamed
from models.starter import STARTER, Starter

logger = logging.getLogger(__name__)

T = TypeVar("T")
Key = tuple[CourseRef, str]  # Two courses may have a version of the same name, one of them damaged.

# A course counts as idle once no request has needed its model for this long.
_IDLE_SECONDS = 300
# A load that failed is not tried again sooner.
_RETRY_SECONDS = 1.0
# Beyond this share of the limit, only a request that needs a model has one loaded.
_ROOMY = 0.8
_MEANWHILE_SECONDS = 0.02


class StillLoadingError(Exception):
    """Wait for `loading`, with no lock or transaction held, and try again."""

    def __init__(self, loading: Future[Model]) -> None:
        self.loading = loading

    def handled(self) -> Future[Model]:
        """Its traceback is a cycle, which would keep the model until a full garbage collection."""
        self.__traceback__ = None
        return self.loading


def once_loaded(work: Callable[[], T], meanwhile: Callable[[], object] | None = None) -> T:
    """Run blocking work that needs a model, waiting for it if need be."""
    waited_for = []  # Held here, a model stays at hand even if the cache drops it.
    while True:
        try:
            return work()
        except StillLoadingError as error:
            loading = error.handled()
        while meanwhile and wait([loading], _MEANWHILE_SECONDS).not_done:
            meanwhile()
        waited_for.append(loading.result())


class LoadedModels:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._starter = Starter()
        self._cache: BoundedCache[Model] = BoundedCache(settings.model_megabytes << 20)
        self._alive: WeakValueDictionary[Key, Model] = WeakValueDictionary()
        self._lock = Lock()
        self._loading: dict[Key, Future[Model]] = {}
        # Also by whether a request needed the model. A load ahead of need fails no later request,
        # as the bundle may have been mended and activated since.
        self._failed: TTLCache[tuple[Key, bool], Future[Model]] = TTLCache(10_000, _RETRY_SECONDS)
        self._last_used: dict[CourseRef, float] = {}
        self._loaders = ThreadPoolExecutor(3, thread_name_prefix="load")

    def use(self, course: CourseRef, version: str) -> Model:
        """The model that SQL has named as active. Raises `StillLoadingError` rather than wait."""
        self._last_used[course] = time.monotonic()
        if model := self._at_hand((course, version)):
            return model
        raise StillLoadingError(self._start_loading((course, version), needed=True))

    def if_loaded(self, course: CourseRef, version: str) -> Model | None:
        """For work that can do without the model."""
        self._last_used[course] = time.monotonic()
        return self.prepare(course, version)

    def prepare(self, course: CourseRef, version: str) -> Model | None:
        """Have a model loaded that may soon be needed, unless that would push out others."""
        model = self._at_hand((course, version))
        if model is None and self._cache.share_used() < _ROOMY:
            self._start_loading((course, version), needed=False)
        return model

    def renamed(self, course: CourseRef, model: Model, renames: tuple[Rename, ...]) -> Model:
        """A model from here under these names of skills, which is then kept in its place."""
        if (named := renamed(model, renames)) is not model and model.version != STARTER:
            self._alive[course, model.version] = named
            self._cache.put((course, model.version), named, named.footprint)
        return named

    def forget(self, course: CourseRef, version: str) -> None:
        self._cache.drop((course, version))

    def courses_in_use(self) -> list[CourseRef]:
        for course, used in list(self._last_used.items()):
            if used < time.monotonic() - _IDLE_SECONDS:
                with suppress(KeyError):
                    del self._last_used[course]
        return list(self._last_used)

    def close(self) -> None:
        self._loaders.shutdown(cancel_futures=True)

    def _at_hand(self, key: Key) -> Model | None:
        return self._starter if key[1] == STARTER else self._cache.get(key) or self._alive.get(key)

    def _start_loading(self, key: Key, *, needed: bool) -> Future[Model]:
        with self._lock:
            if not (loading := self._loading.get(key) or self._failed.get((key, needed))):
                loading = self._loading[key] = self._loaders.submit(self._load, key, needed)
            return loading

    def _load(self, key: Key, needed: bool) -> Model:
        course, version = key
        bundles = Bundles(CourseDatabase(self._database, course), self._settings)
        try:
            model = self._alive[key] = bundles.load(version, self._settings.device)
        except (BundleError, DeviceError, NotFoundError) as error:
            logger.exception("Cannot load model %s", version)
            with self._lock:
                self._failed[key, needed] = self._loading[key]
            raise UnavailableError(
                "model_unavailable", f"This replica cannot load model {version}."
            ) from error
        else:
            self._cache.put(key, model, model.footprint)
            release_free_memory()
            logger.info("Loaded model %s on %s", version, model.provider)
            return model
        finally:
            with self._lock:
                del self._loading[key]
