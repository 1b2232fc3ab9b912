"""Where learner states are kept. A cache may lose or garble any of them at any time."""

from collections.abc import Mapping, Sequence
from threading import Lock
from typing import Protocol

from cachetools import LRUCache

from app.inference.redis_cache import RedisCache
from app.inference.seal import cache_keys
from app.settings import Settings


class StateCache(Protocol):
    """Bytes by `cache_key`. No method fails."""

    def get(self, keys: Sequence[int]) -> Sequence[bytes | None]: ...

    def put(self, values: Mapping[int, bytes]) -> None: ...

    def drop(self, surrogates: Sequence[int]) -> bool:
        """All entries of each learner. Gives whether they are surely gone."""

    def is_up(self) -> bool: ...

    def status(self) -> str: ...

    def close(self) -> None: ...


class MemoryCache:
    _ENTRY_OVERHEAD = 300

    def __init__(self, max_bytes: int) -> None:
        self._values: LRUCache[int, bytes] = LRUCache(
            max_bytes, getsizeof=lambda value: len(value) + self._ENTRY_OVERHEAD
        )
        self._lock = Lock()

    def get(self, keys: Sequence[int]) -> Sequence[bytes | None]:
        with self._lock:
            return [self._values.get(key) for key in keys]

    def put(self, values: Mapping[int, bytes]) -> None:
        with self._lock:
            self._values.update(values)

    def drop(self, surrogates: Sequence[int]) -> bool:
        with self._lock:
            for surrogate in surrogates:
                for key in cache_keys(surrogate):
                    self._values.pop(key, None)
        return True

    def is_up(self) -> bool:
        return True

    def status(self) -> str:
        return "memory"

    def close(self) -> None:
        self._values.clear()


def open_cache(settings: Settings) -> StateCache:
    if settings.redis_url is None:
        return MemoryCache(settings.cache_megabytes << 20)
    return RedisCache(settings.redis_url.get_secret_value(), settings.state_ttl_seconds)
