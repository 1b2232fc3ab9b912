"""Where learner states are kept. A cache may lose or garble any of them at any time."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from threading import Lock
from typing import Protocol, TypeVar, cast

from cachetools import LRUCache
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from app.settings import Settings
from models.errors import UserError

logger = logging.getLogger(__name__)

T = TypeVar("T")


class StateCache(Protocol):
    """Bytes by the learner's surrogate. No method fails."""

    def get(self, surrogates: Sequence[int]) -> Sequence[bytes | None]: ...

    def put(self, values: Mapping[int, bytes]) -> None: ...

    def status(self) -> str: ...

    def close(self) -> None: ...


class MemoryCache:
    _ENTRY_OVERHEAD = 300

    def __init__(self, max_bytes: int) -> None:
        self._values: LRUCache[int, bytes] = LRUCache(
            max_bytes, getsizeof=lambda value: len(value) + self._ENTRY_OVERHEAD
        )
        self._lock = Lock()

    def get(self, surrogates: Sequence[int]) -> Sequence[bytes | None]:
        with self._lock:
            return [self._values.get(surrogate) for surrogate in surrogates]

    def put(self, values: Mapping[int, bytes]) -> None:
        with self._lock:
            self._values.update(values)

    def status(self) -> str:
        return "memory"

    def close(self) -> None:
        self._values.clear()


class RedisCache:
    _TIMEOUT_SECONDS = 0.5
    # After a failure Redis is left alone for this long, so that few requests wait for it.
    _REST_SECONDS = 1.0

    def __init__(self, url: str, ttl_seconds: int) -> None:
        self._client = Redis.from_url(
            url,
            socket_timeout=self._TIMEOUT_SECONDS,
            socket_connect_timeout=self._TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 0),
        )
        self._ttl = ttl_seconds
        self._resting_until = 0.0

    def get(self, surrogates: Sequence[int]) -> Sequence[bytes | None]:
        found = self._attempt(lambda: self._client.mget(map(_key, surrogates)))
        return cast("list[bytes | None] | None", found) or [None] * len(surrogates)

    def put(self, values: Mapping[int, bytes]) -> None:
        pipeline = self._client.pipeline(transaction=False)
        for surrogate, value in values.items():
            pipeline.set(_key(surrogate), value, ex=self._ttl)
        self._attempt(pipeline.execute)

    def status(self) -> str:
        return "redis" if self._attempt(self._client.ping) else "redis (unreachable)"

    def close(self) -> None:
        self._client.close()

    def _attempt(self, command: Callable[[], T]) -> T | None:
        if time.monotonic() < self._resting_until:
            return None
        try:
            return command()
        except RedisError as error:
            self._resting_until = time.monotonic() + self._REST_SECONDS
            logger.warning("Redis failed (%s); answering from SQL", type(error).__name__)
            return None


def _key(surrogate: int) -> bytes:
    return b"ktserve:%x" % surrogate


def open_cache(settings: Settings) -> StateCache:
    if settings.redis_url is None:
        return MemoryCache(settings.cache_megabytes << 20)
    try:
        return RedisCache(settings.redis_url.get_secret_value(), settings.state_ttl_seconds)
    except ValueError:
        raise UserError("KTSERVE_REDIS_URL must look like redis://:password@host:6379.") from None
