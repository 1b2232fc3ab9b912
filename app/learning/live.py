"""Each API process learns from the answers that it records, and publishes the new estimates."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from threading import Condition, Thread

import numpy as np

from app.answers.head import Position
from app.errors import NotFoundError, ServiceError
from app.inference.estimates import Numbered, caught_up
from app.inference.loaded import once_loaded
from app.inference.recording import Lesson
from app.inference.served import ServedModel, ServedModels
from app.learning.backlog import Backlog
from app.storage.connection.course import CourseConnection, CourseDatabase, CourseRef
from app.storage.connection.database import Database
from app.storage.control import estimates as stored
from app.storage.control import serving
from app.storage.log import lessons
from models.interface import Question
from models.live.evidence import Evidence, observe
from models.live.learning import learn

logger = logging.getLogger(__name__)

# Between rounds it rests this many times as long as it worked, within these bounds in seconds.
_REST, _LEAST_REST, _MOST_REST = 19, 0.2, 1.0
# A round costs more the more courses it has. While it cannot keep up anyway, the upper bound grows
# with them, which leaves the time to requests.
_REST_A_COURSE, _MOST_REST_IF_BEHIND = 0.1, 5.0
# Answers beyond so many a round wait.
_ROUND_ANSWERS = 500
# Without a cached state, a learner is judged by this many answers, for so many learners a round.
_RECALLED_ANSWERS, _RECALLED_LEARNERS = 200, 100


class LiveLearner:
    """One thread serves all courses, and sleeps while no answer comes.

    What a crash loses is not learned from until the next refit. Predictions stay exact.
    """

    def __init__(self, database: Database, models: ServedModels) -> None:
        self._database = database
        self._models = models
        self._backlog = Backlog()
        self._changed = Condition()
        self._stopping = False
        self._thread = Thread(target=self._run, name="live learning", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join()

    def offer(self, new: Sequence[Lesson]) -> None:
        with self._changed:
            if not self._backlog:
                self._changed.notify()
            self._backlog.add(new)

    def _run(self) -> None:
        last = False
        while not last:
            with self._changed:
                self._changed.wait_for(lambda: self._backlog or self._stopping)
                taken, last = self._backlog.take(), self._stopping
            began = time.thread_time()
            left, failed = self._learn_round(taken)
            with self._changed:
                self._backlog.put_back(left)
                self._backlog.missed |= failed.union(self._backlog.take() if last else ())
                behind = len(taken) if left and self._backlog.missed else 0
            self._ask_for_refits()
            most = min(max(_REST_A_COURSE * behind, _MOST_REST), _MOST_REST_IF_BEHIND)
            rest = min(max(_REST * (time.thread_time() - began), _LEAST_REST), most)
            with self._changed:
                self._changed.wait_for(lambda: self._stopping, rest)

    def _learn_round(
        self, taken: dict[CourseRef, list[Lesson]]
    ) -> tuple[list[Lesson], set[CourseRef]]:
        """Gives the lessons that are left, and the courses whose lessons were lost."""
        left, failed = [], set()
        for course, own in taken.items():
            try:
                left += self._learn(course, own, share=1 / len(taken))
            except Exception as error:
                failed.add(course)
                # An outage is logged where it arises, and a course may have been deleted.
                if not isinstance(error, ServiceError):
                    logger.exception("Cannot learn from the latest answers")
        return left, failed

    def _ask_for_refits(self) -> None:
        with self._changed:
            missed, self._backlog.missed = list(self._backlog.missed), set()
        try:
            while missed:
                with suppress(NotFoundError):
                    CourseDatabase(self._database, missed[-1]).write(stored.note_missed)
                missed.pop()
        except Exception as error:
            if not isinstance(error, ServiceError):
                logger.exception("Cannot ask for a refit")
            with self._changed:
                self._backlog.missed.update(missed)

    def _learn(self, course: CourseRef, waiting: list[Lesson], share: float) -> list[Lesson]:
        """Learn with a share of the round's effort, and give the lessons that are left."""
        database = CourseDatabase(self._database, course)
        model = once_loaded(lambda: self._models.use(database, database.read(serving.read)))
        if model.estimates is None:
            return []
        # A refit has read the earlier ones from the log, unless they were gone by then.
        status = database.read(stored.status)
        waiting = [lesson for lesson in waiting if lesson.estimates >= status.refitted]
        if not waiting:
            return []
        chosen, left = _most_telling(model, waiting, share)
        evidence = _observed(database, model, chosen)
        held = self._models.estimates.get(course, status.token)
        if len(evidence) and (new := database.write(_publish, held, evidence, status.refitted)):
            self._models.estimates.keep(course, new)
        return left


def _most_telling(
    model: ServedModel, waiting: list[Lesson], share: float
) -> tuple[list[Lesson], list[Lesson]]:
    """Answers to the questions that are least known come first, so that no backlog delays them."""
    sizes = np.array([len(lesson.rows) for lesson in waiting])
    order, most = np.arange(len(waiting)), max(share * _ROUND_ANSWERS, 20)
    if sizes.sum() > most and model.estimates:
        asked = [Question(row.question_id) for lesson in waiting for row in lesson.rows]
        doubt = model.estimates.difficulty(asked).deviation
        order = np.argsort(-np.maximum.reduceat(doubt, sizes.cumsum() - sizes), kind="stable")
    uncached = np.array([lesson.state_under(model) is None for lesson in waiting])
    fits = (sizes[order].cumsum() - sizes[order] < most) & (
        uncached[order].cumsum() <= max(share * _RECALLED_LEARNERS, 2)
    )
    chosen, left = ([waiting[n] for n in np.sort(order[part])] for part in (fits, ~fits))
    return chosen, left


def _observed(database: CourseDatabase, model: ServedModel, chosen: Sequence[Lesson]) -> Evidence:
    cached = [lesson.state_under(model) for lesson in chosen]
    uncached = [lesson for lesson, state in zip(chosen, cached, strict=True) if state is None]
    recalled = iter(_recalled(database, model, uncached) if uncached else ())
    states = [state or next(recalled) for state in cached]
    histories = [[row.interaction() for row in lesson.rows] for lesson in chosen]
    return observe(model, states, histories)


def _recalled(
    database: CourseDatabase, model: ServedModel, chosen: Sequence[Lesson]
) -> list[bytes]:
    ends = [
        (first.learner, Position(first.order_key, first.arrival, first.received_at), asked)
        for first, asked in ((own.rows[0], {row.question_id for row in own.rows}) for own in chosen)
    ]
    histories = database.read(lessons.leading_up_to, ends, _RECALLED_ANSWERS)
    return model.advance([model.initial_state()] * len(chosen), histories)


def _publish(
    connection: CourseConnection, held: Numbered, evidence: Evidence, refitted: int
) -> Numbered | None:
    before = stored.status(connection, lock=True)
    if before.refitted != refitted:
        return None
    if held.token != before.token:
        held = caught_up(connection, held)
    estimates = held.estimates.for_model(serving.read(connection).version)
    delta = learn(estimates, evidence)
    content, new = delta.to_bytes(), estimates.updated(delta)
    # Once the changes outweigh a whole set, a replica would sooner read that.
    if whole := estimates is not held.estimates or not before.number or len(content) > before.room:
        content = new.to_bytes()
    row = stored.publish(connection, before, content, whole=whole)
    return Numbered(row.number, row.token, new)
