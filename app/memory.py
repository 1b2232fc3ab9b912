"""A cache bounded in bytes, which a process shares among all its courses."""

import ctypes
import platform
from collections.abc import Hashable
from operator import itemgetter
from threading import Lock
from typing import Generic, TypeVar

from cachetools import LRUCache

Value = TypeVar("Value")

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


class BoundedCache(Generic[Value]):
    """Drops the least recently used values beyond `max_bytes`. Safe for several threads."""

    def __init__(self, max_bytes: int) -> None:
        self._values: LRUCache[Hashable, tuple[Value, int]] = LRUCache(max_bytes, itemgetter(1))
        self._max_bytes = max_bytes
        self._lock = Lock()

    def get(self, key: Hashable) -> Value | None:
        with self._lock:
            found = self._values.get(key)
        return found[0] if found else None

    def put(self, key: Hashable, value: Value, size: int) -> None:
        """A value that is larger than the limit is kept too, beside one other such at most."""
        with self._lock:
            self._values[key] = value, min(size, self._max_bytes // 2)

    def drop(self, key: Hashable) -> None:
        with self._lock:
            self._values.pop(key, None)

    def share_used(self) -> float:
        return self._values.currsize / self._max_bytes


def share_one_heap() -> None:
    """Call it before any thread starts. glibc would give each a heap that no other can use."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def release_free_memory() -> None:
    """glibc keeps what is freed in the middle of a heap."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
