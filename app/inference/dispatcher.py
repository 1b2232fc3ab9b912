"""Batches the writes and predictions of the busiest routes, and runs them off the event loop."""

import asyncio
import math
import time
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import partial

from app.answers.admission import Receipt, Submission
from app.errors import BusyError
from app.inference.batcher import Batcher
from app.inference.lanes import Lane
from app.inference.loaded import StillLoadingError
from app.inference.pauses import Pauses
from app.inference.predictions import Prediction, Predictor, Read
from app.inference.recording import Outcome, Recorder
from app.inference.states import States
from app.storage.connection.course import CourseRef
from app.storage.connection.database import Database
from app.storage.log.statements import Statements

HeldUp = tuple[CourseRef, Submission | Statements, float]  # with a deadline

_HELD_UP_SECONDS = 3
# More answers than this make up for a transaction, and wait where single ones do not wait for them.
_SMALL_WRITE = 100
# A replay of more answers takes a turn in a lane, where the short ones do not wait for it.
_LONG_REPLAY = 5000


class Dispatcher:
    """Plain and locking writes, reads from the cache, and short replays each have a queue.

    All courses share these queues and their threads. In each, the requests' senders take turns.
    """

    def __init__(self, database: Database, recorder: Recorder, states: States, lane: Lane) -> None:
        predictor = Predictor(database, states)
        self._recorder = recorder
        self._pauses = Pauses(database)
        self._writes = Batcher("write", recorder.record, batch_weight=1000, queue_weight=100_000)
        # One thread, since two would time out on each other's locks when arrays share a learner.
        self._locking = Batcher(
            "locking", recorder.record_locking, batch_weight=1000, queue_weight=100_000
        )
        # Writes that met another process's lock wait here, one to a thread.
        self._held_up = Batcher(
            "held up", self._record_if_in_time, batch_weight=1, queue_weight=200, threads=4
        )
        self._reads = Batcher("read", predictor.cached, batch_weight=5000, queue_weight=500_000)
        self._replays = Batcher(
            "replay", partial(predictor.replayed, _LONG_REPLAY), batch_weight=64, queue_weight=5000
        )
        self._lane, self._replay = lane, partial(predictor.replayed, math.inf)

    async def record(self, course: CourseRef, sent: Submission, sender: Hashable) -> list[Receipt]:
        weight = len(sent.answers)
        if weight <= _SMALL_WRITE and course not in self._pauses:
            try:
                if receipts := await self._writes.submit((course, sent), sender, weight):
                    return receipts
            except BusyError:
                pass
        return await self._lock_and_write(course, sent, sender, weight)

    async def record_statements(
        self, course: CourseRef, sent: Statements, sender: Hashable
    ) -> list[Receipt]:
        return await self._lock_and_write(
            course, sent, sender, len(sent.answers) + len(sent.voided)
        )

    async def predict(self, course: CourseRef, read: Read, sender: Hashable) -> Prediction:
        item, waited_for = (course, read), []
        while True:
            try:
                found = (
                    await self._reads.submit(item, sender, len(read.question_ids))
                    or await self._replays.submit(item, sender)
                    or (await self._lane.run(sender, partial(self._replay, [item])))[0]
                )
                if isinstance(found, StillLoadingError):
                    raise found
            except StillLoadingError as error:
                # Held here, the model stays at hand even if the cache drops it.
                waited_for.append(await asyncio.shield(asyncio.wrap_future(error.handled())))
            else:
                assert found, "a replay of any length leaves no learner out"
                return found

    async def close(self) -> None:
        for batcher in (self._writes, self._locking, self._held_up, self._reads, self._replays):
            await batcher.close()

    async def _lock_and_write(
        self, course: CourseRef, sent: Submission | Statements, sender: Hashable, weight: int
    ) -> list[Receipt]:
        if course in self._pauses:
            await self._pauses.wait(course, weight)
        try:
            return await self._locking.submit((course, sent), sender, weight)
        except BusyError:
            if await self._pauses.wait(course, weight):
                with suppress(BusyError):
                    return await self._locking.submit((course, sent), sender, weight)
        deadline = time.monotonic() + _HELD_UP_SECONDS
        return await self._held_up.submit((course, sent, deadline), sender)

    def _record_if_in_time(self, waiting: Sequence[HeldUp]) -> list[Outcome]:
        ((course, sent, deadline),) = waiting
        if time.monotonic() > deadline:
            raise BusyError
        return self._recorder.record_locking([(course, sent)], patient=True)
