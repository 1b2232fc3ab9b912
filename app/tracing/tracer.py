"""What the routes call: the states' blocking work, batched and off the event loop."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from anyio import CapacityLimiter, to_thread

from app.errors import BusyError
from app.storage.admission import Receipt, Submission
from app.storage.database import Database
from app.storage.statements import Statements
from app.tracing.batcher import Batcher
from app.tracing.predictions import Prediction, Read, predict
from app.tracing.states import Known, States
from models.interface import Model

T = TypeVar("T")

_TURN_SECONDS = 3


class Tracer:
    """Writes, statements, reads from the cache, replays and large reads each have a lane."""

    def __init__(self, database: Database, states: States) -> None:
        self._database = database
        self._states = states
        self._writes = Batcher(
            "write",
            states.record,
            batch_weight=1000,
            queue_weight=100_000,
            threads=1 if database.embedded else 3,
        )
        # Writes that met another process's lock wait here, one to a thread.
        self._held_up = Batcher(
            "held up", self._record_in_turn, batch_weight=1, queue_weight=200, threads=4
        )
        self._statements = Batcher(
            "statements", states.record_statements, batch_weight=1000, queue_weight=100_000
        )
        self._reads = Batcher("read", self._read, batch_weight=5000, queue_weight=500_000)
        self._replays = Batcher("replay", self._replay, batch_weight=64, queue_weight=5000)
        self._large = CapacityLimiter(2)
        self._bulk = CapacityLimiter(2)

    async def record(self, submission: Submission) -> list[Receipt]:
        try:
            return await self._writes.submit(submission, len(submission.answers))
        except BusyError:
            return await self._held_up.submit((submission, time.monotonic() + _TURN_SECONDS))

    async def record_statements(self, sent: Statements) -> None:
        await self._statements.submit(sent, len(sent.answers) + len(sent.voided))

    async def predict(self, read: Read) -> Prediction:
        prediction = await self._reads.submit(read, len(read.question_ids))
        return prediction or await self._replays.submit(read)

    async def examine(self, learner_id: str, work: Callable[[Model, Known], T]) -> T:
        """Run work that is too large to share a batch, on the learner's current state."""

        def run() -> T:
            view = self._states.current([learner_id])
            return work(view.model, view.learners[learner_id])

        return await self.aside(run)

    async def aside(self, work: Callable[[], T]) -> T:
        """Run blocking work in the lane for large reads."""
        return await to_thread.run_sync(work, limiter=self._large)

    async def in_bulk(self, work: Callable[[], T]) -> T:
        """Run work that may take seconds, where no learner's next question waits for it."""
        return await to_thread.run_sync(work, limiter=self._bulk)

    async def close(self) -> None:
        for batcher in (self._writes, self._held_up, self._statements, self._reads, self._replays):
            await batcher.close()

    def _record_in_turn(self, waiting: Sequence[tuple[Submission, float]]) -> list[list[Receipt]]:
        ((submission, deadline),) = waiting
        if time.monotonic() > deadline:
            raise BusyError
        return self._states.record_patiently([submission])

    def _read(self, reads: Sequence[Read]) -> list[Prediction | None]:
        view = self._states.cached({read.learner_id for read in reads})
        return predict(self._database, view, reads)

    def _replay(self, reads: Sequence[Read]) -> list[Prediction]:
        view = self._states.current({read.learner_id for read in reads})
        return [prediction for prediction in predict(self._database, view, reads) if prediction]
