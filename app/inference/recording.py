"""Committing answers, and stepping the cached states that they follow on from."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from datetime import timedelta
from threading import Lock
from typing import NamedTuple

from app.answers.admission import Change, Receipt, Submission
from app.answers.clock import now_micros
from app.answers.head import Head
from app.answers.log_row import LogRow
from app.inference import state_store
from app.inference.batcher import by_course, in_order_of
from app.inference.cache import StateCache
from app.inference.checkpoints import Checkpoints, is_due
from app.inference.seal import CachedState, Kind
from app.inference.served import ServedModel, ServedModels
from app.monitoring import metrics
from app.storage.connection.course import CourseDatabase, CourseRef
from app.storage.connection.database import Database
from app.storage.log import interactions, statements
from app.storage.log.interactions import Recorded
from app.storage.log.statements import Statements
from app.storage.privacy import erasure
from models.interface import Model
from models.starter import STARTER

logger = logging.getLogger(__name__)

# An exception stands for a submission of which nothing was stored.
Outcome = list[Receipt] | Exception
# The cached states that a write followed on from, each with its model's version.
Stepped = dict[Head, tuple[str, bytes]]
# A model's version, a change, and the state after it.
_Advanced = tuple[str, Change, CachedState]

# Other writes wait this long at most for a stalled commit, whose states then catch up at a read.
_COMMIT_SECONDS = 0.5
_NETWORK_CALLS = 4  # in one batch


class Lesson(NamedTuple):
    """A learner's answers that were just committed, in a course that learns."""

    course: CourseRef
    rows: list[LogRow]
    before: tuple[str, bytes] | None  # as in `Stepped`, if it was cached
    estimates: int  # the number of the latest before they were committed

    def state_under(self, model: Model) -> bytes | None:
        return self.before[1] if self.before and self.before[0] == model.version else None


class Recorder:
    """Blocking, and safe to call from several threads."""

    def __init__(
        self,
        database: Database,
        cache: StateCache,
        checkpoints: Checkpoints,
        models: ServedModels,
        teach: Callable[[Sequence[Lesson]], None],
    ) -> None:
        self._database = database
        self._cache = cache
        self._checkpoints = checkpoints
        self._models = models
        self._teach = teach
        self._stepping = Lock()
        self._committing = ThreadPoolExecutor(thread_name_prefix="commit")

    def record(self, sent: Sequence[tuple[CourseRef, Submission]]) -> list[Outcome]:
        """It gives `BusyError` rather than wait for a learner whom another process holds."""
        batch, now = by_course(sent), now_micros()
        recorded = {} if self._database.embedded else self._without_a_transaction(batch, now)
        outcomes: dict[CourseRef, Sequence[Outcome]] = {c: r.receipts for c, r in recorded.items()}
        if rest := {course: batch[course] for course in batch.keys() - recorded.keys()}:
            try:
                outcomes |= self._follow(
                    self._database.write_promptly(interactions.record_batch, rest, now)
                )
            except Exception as error:  # What has been committed must not be tried again.
                outcomes |= {course: [error] * len(own) for course, own in rest.items()}
        return in_order_of(sent, outcomes)

    def record_statements(self, sent: Sequence[tuple[CourseRef, Statements]]) -> list[Outcome]:
        write = self._database.write_promptly
        recorded = write(statements.record_batch, by_course(sent), now_micros())
        return in_order_of(sent, self._follow(recorded))

    def record_patiently(self, course: CourseRef, sent: Submission | Statements) -> list[Receipt]:
        """This waits some seconds for a learner whom another process holds."""
        write, now = self._database.write, now_micros()
        if isinstance(sent, Submission):
            recorded = write(interactions.record_batch, {course: [sent]}, now)
        else:
            recorded = write(statements.record_batch, {course: [sent]}, now)
        return self._follow(recorded)[course][0]

    def erase(
        self, database: CourseDatabase, learner_id: str, state_lifetime: timedelta, by: str
    ) -> int:
        """Gives how many answers the learner had. `Sweeper` removes what is out of reach here."""
        erased = database.write(erasure.erase, learner_id, state_lifetime, by)
        with self._stepping:
            self._cache.drop([erased.surrogate])
        self._database.scrub()
        return erased.interactions

    def close(self) -> None:
        self._committing.shutdown()

    def _without_a_transaction(
        self, batch: interactions.Batch, now: int
    ) -> dict[CourseRef, Recorded]:
        """Stores the courses whose learners and questions exist, and that no other write is at."""
        planned = self._database.read(interactions.plan, batch, now)
        if not planned:
            return {}
        # The models run while PostgreSQL waits for its disk.
        write = self._database.write_once
        commit = self._committing.submit(write, interactions.commit_if_unchanged, planned)
        stepped = self._step(planned, commit)
        if not commit.result():
            return {}
        self._pass_on(planned, stepped)
        return planned

    def _follow(
        self, recorded: Mapping[CourseRef, Recorded]
    ) -> dict[CourseRef, list[list[Receipt]]]:
        self._pass_on(recorded, self._step(recorded))
        return {course: each.receipts for course, each in recorded.items()}

    def _pass_on(self, committed: Mapping[CourseRef, Recorded], stepped: Stepped) -> None:
        metrics.count_answers(own for each in committed.values() for own in each.receipts)
        lessons = [
            Lesson(course, change.rows, stepped.get(change.before), each.serving.estimates)
            for course, each in committed.items()
            if each.serving and self._models.learns(each.serving)
            for change in each.changes
            if change.rows
        ]
        if lessons:
            self._teach(lessons)

    def _step(
        self, recorded: Mapping[CourseRef, Recorded], commit: Future[bool] | None = None
    ) -> Stepped:
        """Advance the cached states. With a `commit` under way, keep them only if it succeeds."""
        stepped: Stepped = {}
        try:
            appended = [
                (model, [change for change in each.changes if change.at_the_end])
                for course, each in recorded.items()
                if each.serving and (model := self._models.for_stepping(course, each.serving))
            ]
            appended = _within_budget(appended)
            with self._stepping:  # A write finds the states that the one before it left.
                wanted = [(model, change.before) for model, own in appended for change in own]
                fetched = state_store.fetch(self._cache, wanted)
                for model, head in wanted:
                    if (cached := fetched[head]) and cached.is_at(head):
                        stepped[head] = model.version, cached.state
                after = [step for model, own in appended for step in _advanced(model, own, stepped)]
                if after and (commit is None or _succeeds_soon(commit)):
                    self._keep(after, fetched)
        except Exception:
            # No answer is lost. A state that was left behind catches up at the next read.
            logger.exception("Could not advance cached states")
        return stepped

    def _keep(self, after: Sequence[_Advanced], fetched: Mapping[Head, CachedState | None]) -> None:
        state_store.keep(self._cache, Kind.MODEL, ((version, new) for version, _, new in after))
        for version, change, new in after:
            if is_due(change.before, new.head) and (earlier := fetched[change.before]):
                self._checkpoints.keep(change.rows[0].course, Kind.MODEL, version, earlier, new)


def _within_budget(
    appended: list[tuple[ServedModel, list[Change]]],
) -> list[tuple[ServedModel, list[Change]]]:
    """A network's call costs about as much for one learner as for ten, and every write of the batch
    waits for it. The courses with the fewest learners here are left to catch up at a read.
    """
    trained = [each for each in appended if each[0].base.version != STARTER]
    if len(trained) <= _NETWORK_CALLS:
        return appended
    trained.sort(key=lambda each: -len(each[1]))
    return [each for each in appended if each[0].base.version == STARTER] + trained[:_NETWORK_CALLS]


def _advanced(model: Model, changes: Sequence[Change], before: Stepped) -> Iterator[_Advanced]:
    if changes := [change for change in changes if change.before in before]:
        answers = [[row.interaction() for row in change.rows] for change in changes]
        states = model.advance([before[change.before][1] for change in changes], answers)
        for change, state in zip(changes, states, strict=True):
            yield model.version, change, CachedState(state, change.after.head(), change.end())


def _succeeds_soon(commit: Future[bool]) -> bool:
    return bool(wait([commit], _COMMIT_SECONDS).done) and not commit.exception() and commit.result()
