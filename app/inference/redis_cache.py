"""Learner states in Redis, on one server or a cluster."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

from redis import Redis, RedisCluster, RedisError
from redis.backoff import NoBackoff
from redis.exceptions import AuthenticationError, RedisClusterException, ResponseError
from redis.retry import Retry

from app.inference.seal import cache_keys
from app.monitoring import metrics
from models.errors import UserError

logger = logging.getLogger(__name__)

T = TypeVar("T")

_TIMEOUT_SECONDS = 0.5
# After a failure Redis is left alone for this long, so that few requests wait for it.
_REST_SECONDS = 1.0
# One command for the batch: a pipeline of SETs costs more in Python than the model's step.
_SET_ALL = "for i, key in ipairs(KEYS) do redis.call('SET', key, ARGV[i + 1], 'EX', ARGV[1]) end"
_PROBE = b"ktserve:probe"


class RedisCache:
    """Meets `StateCache`. Nothing is retried, since SQL can always answer."""

    def __init__(self, url: str, ttl_seconds: int) -> None:
        self._url = url
        self._options: dict[str, Any] = {
            "socket_timeout": _TIMEOUT_SECONDS,
            "socket_connect_timeout": _TIMEOUT_SECONDS,
            "retry": Retry(NoBackoff(), 0),
        }
        try:
            self._server = Redis.from_url(url, **self._options)
            self._server.connection_pool.make_connection()  # checks the URL's options
        except (TypeError, ValueError):
            raise UserError(
                "KTSERVE_REDIS_URL must look like redis://:password@host:6379, or rediss:// for "
                "TLS, with only such options as redis-py knows."
            ) from None
        self._ttl = ttl_seconds
        self._resting_until = 0.0
        self._fault = ""

    def get(self, keys: Sequence[int]) -> Sequence[bytes | None]:
        return self._attempt(self._get, list(map(_key, keys))) or [None] * len(keys)

    def put(self, values: Mapping[int, bytes]) -> None:
        self._attempt(self._put, list(map(_key, values)), list(values.values()))

    def drop(self, surrogates: Sequence[int]) -> bool:
        keys = [_key(key) for surrogate in surrogates for key in cache_keys(surrogate)]
        return self._attempt(lambda: (self._cluster or self._server).delete(*keys)) is not None

    def is_up(self) -> bool:
        """A PING would also pass where Redis is full or read-only, or denies a command."""

        def use() -> Any:
            self._put([_PROBE], [b""])
            self._get([_PROBE])
            return (self._cluster or self._server).delete(_PROBE)

        return self._attempt(use) is not None

    def status(self) -> str:
        if not self.is_up():
            return f"redis ({self._fault})"
        return "redis cluster" if self._cluster else "redis"

    def close(self) -> None:
        self._server.close()
        if cluster := vars(self).get("_cluster"):
            cluster.close()

    @cached_property
    def _cluster(self) -> Any:
        """A client of the whole cluster, if the server says that it belongs to one."""
        try:
            self._server.cluster("SLOTS")  # INFO counts as @dangerous.
        except ResponseError as error:
            if str(error).startswith("BUSY"):  # with another client's script, so ask again
                raise
            return None
        return RedisCluster.from_url(self._url, require_full_coverage=False, **self._options)

    def _get(self, keys: list[bytes]) -> Any:
        return self._cluster.mget_nonatomic(keys) if self._cluster else self._server.mget(keys)

    def _put(self, keys: list[bytes], values: list[bytes]) -> None:
        if self._cluster:
            pipeline = self._cluster.pipeline()
            for key, value in zip(keys, values, strict=True):
                pipeline.set(key, value, ex=self._ttl)
            pipeline.execute()
        else:
            self._server.eval(_SET_ALL, len(keys), *keys, self._ttl, *values)

    def _attempt(self, command: Callable[..., T], *arguments: object) -> T | None:
        if time.monotonic() < self._resting_until:
            return None
        try:
            return command(*arguments)
        except (RedisError, RedisClusterException) as error:
            self._resting_until = time.monotonic() + _REST_SECONDS
            refused = isinstance(error, AuthenticationError | ResponseError)
            self._fault = f"refuses: {type(error).__name__}" if refused else "unreachable"
            metrics.CACHE_FAILURES.inc()
            logger.warning("Redis failed (%s); answering from SQL", type(error).__name__)
            return None


def _key(key: int) -> bytes:
    return b"ktserve:%x" % key
