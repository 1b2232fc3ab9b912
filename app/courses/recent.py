"""A one-second cache of keys, sessions and courses."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

from app.inference.lanes import Lane

Value = TypeVar("Value")

# Revoking a key and deleting a course wait as long before they return.
TRUST_SECONDS = 1.0
MAX_ENTRIES = 10_000


class Recent(Generic[Value]):
    """It holds only what was found, so that guessing cannot make it grow. It never polls."""

    def __init__(self, look_up: Callable[[str], Value | None]) -> None:
        self._look_up = look_up
        self._trusted: OrderedDict[str, tuple[Value, float]] = OrderedDict()
        self._looking: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._lane = Lane(slots=3, share=1000)

    async def get(self, name: str) -> Value | None:
        if found := self._if_trusted(name):
            return found
        # Requests that find the trust run out share one look at SQL.
        async with self._looking.setdefault(name, asyncio.Lock()):
            if found := self._if_trusted(name):
                return found
            until = time.monotonic() + TRUST_SECONDS
            # Names that were never found share one turn, so that wrong ones delay none in use.
            sender = name if name in self._trusted else None
            found = await self._lane.run(sender, partial(self._look_up, name))
            self._trusted.pop(name, None)
            if found is not None:
                self._trusted[name] = found, until
                if len(self._trusted) > MAX_ENTRIES:
                    self._trusted.popitem(last=False)
            return found

    def _if_trusted(self, name: str) -> Value | None:
        found, until = self._trusted.get(name, (None, 0.0))
        return found if time.monotonic() < until else None
