"""Blocking work takes turns in lanes, by cost, so that no key can fill the process with it."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Hashable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from anyio import to_thread

from app.errors import ClientLeftError, overloaded
from app.inference.fair_queue import SHARES, FairQueue

T = TypeVar("T")


class Shares:
    """How much of something each sender holds. One that holds nothing always has room."""

    def __init__(self, share: int, shares: int = SHARES) -> None:
        self._share, self._total = share, shares * share
        self._held: Counter[Hashable] = Counter()

    def take(self, sender: Hashable, amount: int) -> None:
        own = self._held[sender]
        if own and (own + amount > self._share or self._held.total() >= self._total):
            raise overloaded()
        self._held[sender] += amount

    def give_back(self, sender: Hashable, amount: int) -> None:
        self._held -= Counter({sender: amount})


class Lane:
    """Runs `slots` requests at a time, and leaves one slot free of any single sender.

    A sender may have `share` requests admitted: waiting, running or being sent.
    """

    def __init__(self, slots: int, share: int) -> None:
        self._slots = slots
        self._admitted = Shares(share)
        self._running: Counter[Hashable] = Counter()
        self._waiting: FairQueue[asyncio.Future[None]] = FairQueue(share)

    @contextmanager
    def admission(self, sender: Hashable) -> Iterator[None]:
        self._admitted.take(sender, 1)
        try:
            yield
        finally:
            self._admitted.give_back(sender, 1)

    @asynccontextmanager
    async def slot(self, sender: Hashable, client_left: asyncio.Future[Any]) -> AsyncIterator[None]:
        """For a request that was admitted. It gives up its place if its client leaves."""
        granted = asyncio.get_running_loop().create_future()
        self._waiting.append(sender, granted)
        self._grant()
        try:
            if not granted.done():
                await asyncio.wait([granted, client_left], return_when=asyncio.FIRST_COMPLETED)
            if client_left.done():
                raise ClientLeftError
            yield
        finally:
            if granted.done():
                self._running -= Counter([sender])
                self._grant()
            else:
                self._waiting.remove(sender, granted)

    async def run(self, sender: Hashable, work: Callable[[], T]) -> T:
        """On a thread. For work so short that it need not notice its client leaving."""
        with self.admission(sender):
            async with self.slot(sender, client_left=asyncio.Future()):
                return await to_thread.run_sync(work)

    def _grant(self) -> None:
        while self._running.total() < self._slots:
            full = [sender for sender, count in self._running.items() if count >= self._slots - 1]
            if (first := self._waiting.pop(skipping=full)) is None:
                break
            sender, granted = first
            self._running[sender] += 1
            granted.set_result(None)


@dataclass(frozen=True)
class Lanes:
    # Bytes of large bodies, from their arrival to the end of their route. Parsed, they take ten
    # times as much.
    bodies: Shares = field(default_factory=lambda: Shares(16 << 20))
    # Requests under way, by token's learner, so that none fills the turn that all of them share.
    tokens: Shares = field(default_factory=lambda: Shares(16, shares=1000))
    # Readiness and metrics, which need no key, and whether a learner is in a key's groups.
    checks: Lane = field(default_factory=lambda: Lane(slots=4, share=1000))
    # A few short SQL statements.
    quick: Lane = field(default_factory=lambda: Lane(slots=4, share=1000))
    # One learner's mastery, next question or page of predictions.
    learner: Lane = field(default_factory=lambda: Lane(slots=3, share=256))
    # What may take seconds: tables, reports and long lists. No learner's next question waits here.
    bulk: Lane = field(default_factory=lambda: Lane(slots=2, share=32))
    # LTI launches that have been verified. A teacher's may wait seconds for the LMS's roster.
    launches: Lane = field(default_factory=lambda: Lane(slots=8, share=1000))
    # Each holds a temporary file, and its import may take gigabytes.
    uploads: Lane = field(default_factory=lambda: Lane(slots=1, share=5))
