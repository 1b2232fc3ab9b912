"""Each API process advances states by the answers that it records, and learns from them."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from threading import Thread

from app.errors import NotFoundError, ServiceError
from app.inference.estimates import Numbered, caught_up
from app.inference.loaded import StillLoadingError, once_loaded
from app.inference.served import ServedModel, ServedModels
from app.inference.states import States
from app.inference.stepping import ROUND_ANSWERS, Lesson, Stepper
from app.learning.backlog import Backlog, answers_in
from app.monitoring import metrics
from app.storage.connection.course import CourseConnection, CourseDatabase, CourseRef
from app.storage.connection.database import Database
from app.storage.control import estimates as stored
from app.storage.control import serving
from app.storage.log import lessons
from models.live.evidence import Evidence, observe_walks
from models.live.learning import learn
from models.live.state import Parts, Walk

logger = logging.getLogger(__name__)

# Between rounds it rests this many times as long as it worked, within these bounds in seconds,
# unless many answers are waiting.
_REST, _LEAST_REST, _MOST_REST = 19, 0.2, 1.0
# A step costs several times less for each learner if there are hundreds. So one is followed by a
# pause that grows with its answers, and is none while they come alone.
_LONGEST_PAUSE = 0.05
# Without a cached state, a learner is judged by this many answers, for so many learners a round.
_RECALLED_ANSWERS, _RECALLED_LEARNERS = 200, 100


class LiveLearner:
    """One thread serves all courses. It steps as answers come, learns in rounds, and else sleeps.

    What a crash loses is not learned from until the next refit. Predictions stay exact.
    """

    def __init__(
        self, database: Database, models: ServedModels, stepper: Stepper, states: States
    ) -> None:
        self._database = database
        self._models = models
        self._stepper = stepper
        self._states = states
        self._backlog = Backlog()
        self._stopping = False
        self._thread = Thread(target=self._run, name="live learning", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping = True
        self._stepper.ready.set()
        self._thread.join()

    def _run(self) -> None:
        ready, due, last = self._stepper.ready, 0.0, False
        while not last:
            # The end of a burst is learned from at once.
            if self._backlog.is_worth_a_round(1) and not ready.wait(_LONGEST_PAUSE):
                due = 0.0
            ready.wait(max(due - time.monotonic(), 0) if self._backlog else None)
            ready.clear()
            stopping = self._stopping
            began = time.thread_time()
            stepped = self._step()
            if waiting := self._stepper.waiting():
                ready.set()
            last = stopping and not waiting
            hurried = last or self._backlog.is_worth_a_round()
            if self._backlog and (hurried or time.monotonic() >= due):
                began = time.thread_time()
                self._learn_round(last=last)
                rest = _REST * (time.thread_time() - began)
                due = time.monotonic() + min(max(rest, _LEAST_REST), _MOST_REST)
            elif stepped > 1 and waiting < ROUND_ANSWERS:
                pause = min(stepped - 1, _REST) * (time.thread_time() - began)
                time.sleep(min(pause, _LONGEST_PAUSE))

    def _step(self) -> int:
        answers = self._stepper.step()
        stepped, missed = self._stepper.collect()
        self._backlog.add(stepped)
        self._backlog.missed |= missed
        return answers

    def _learn_round(self, *, last: bool) -> None:
        taken = self._backlog.take()
        for course, own in taken.items():
            try:
                left = self._learn(course, own, share=1 / len(taken))
            except Exception as error:
                self._backlog.lose(course, own)
                # An outage is logged where it arises, and a course may have been deleted.
                if not isinstance(error, ServiceError):
                    logger.exception("Cannot learn from the latest answers")
                continue
            metrics.PENDING.dec(answers_in(own) - answers_in(left))
            if last and left:
                self._backlog.lose(course, left)
            else:
                self._backlog.add(left)
            if not (self._stopping or self._backlog.is_worth_a_round()):
                self._step()  # Other replicas are waiting for the states.
        self._ask_for_refits()

    def _ask_for_refits(self) -> None:
        try:
            for course in list(self._backlog.missed):
                with suppress(NotFoundError):
                    CourseDatabase(self._database, course).write(stored.note_missed)
                self._backlog.missed.remove(course)
        except Exception as error:
            if not isinstance(error, ServiceError):
                logger.exception("Cannot ask for a refit")

    def _learn(self, course: CourseRef, waiting: list[Lesson], share: float) -> list[Lesson]:
        """Learn with a share of the round's effort, and give the lessons that are left."""
        database = CourseDatabase(self._database, course)
        model = once_loaded(
            lambda: self._models.use(database, database.read(serving.read)), meanwhile=self._step
        )
        if model.estimates is None:
            return []
        # A refit has read the earlier ones from the log, unless they were gone by then.
        status = database.read(stored.status)
        waiting = [lesson for lesson in waiting if lesson.serving.estimates >= status.refitted]
        if not waiting:
            return []
        chosen, left = list[Lesson](), list[Lesson]()
        recalls = max(share * _RECALLED_LEARNERS, 2)
        for lesson in waiting:
            if lesson.walk_under(model) or (recalls := recalls - 1) >= 0:
                chosen.append(lesson)
            else:
                left.append(lesson._replace(stepped=None))
        evidence = _observed(database, model, chosen)
        held = self._models.estimates.get(course, status.token)
        if len(evidence) and (new := database.write(_publish, held, evidence, status.refitted)):
            self._models.estimates.keep(course, new)
        # Else these would stay behind until a read, as when two replicas stepped them out of turn.
        behind = (each.change for each in chosen if each.change.at_the_end and not each.stepped)
        if names := {change.after.learner_id for change in behind}:
            with suppress(ServiceError, StillLoadingError):
                self._states.replayed(database, names, _RECALLED_ANSWERS)
        return left


def _observed(database: CourseDatabase, model: ServedModel, chosen: Sequence[Lesson]) -> Evidence:
    walks = [lesson.walk_under(model) for lesson in chosen]
    uncached = [lesson for lesson, walk in zip(chosen, walks, strict=True) if walk is None]
    recalled = iter(_recalled(database, model, uncached) if uncached else ())
    return observe_walks(model, [walk or next(recalled) for walk in walks])


def _recalled(database: CourseDatabase, model: ServedModel, chosen: Sequence[Lesson]) -> list[Walk]:
    ends = [
        (rows[0].learner, rows[0].position(), {row.question_id for row in rows})
        for rows in (lesson.change.rows for lesson in chosen)
    ]
    histories = database.read(lessons.leading_up_to, ends, _RECALLED_ANSWERS)
    states = model.advance([model.initial_state()] * len(chosen), histories)
    answers = ([row.interaction() for row in lesson.change.rows] for lesson in chosen)
    return list(map(Walk, map(Parts.of, states), answers))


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
