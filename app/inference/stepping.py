"""Advancing cached states by the answers that were committed, after the reply to their write."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from threading import Condition, Event, Lock
from typing import NamedTuple

from app.answers.admission import Change
from app.inference import state_store
from app.inference.cache import StateCache
from app.inference.checkpoints import Checkpoints, is_due
from app.inference.fair_queue import SHARES
from app.inference.seal import CachedState, Kind
from app.inference.served import ServedModel, ServedModels
from app.monitoring import metrics
from app.storage.connection.course import CourseRef
from app.storage.control.serving import Serving
from app.storage.log.interactions import Recorded
from models.interface import Model
from models.live.state import Walk

logger = logging.getLogger(__name__)

# A course with so many answers waiting holds its writes back, for so long at most.
MAX_WAITING, _PATIENCE_SECONDS = 4000, 2.0
# A read may wait for one round.
ROUND_ANSWERS = 1000
# A step of so many answers also scores them for learning, which is worth loading a graph for.
_SCORED_ANSWERS = 200


class Lesson(NamedTuple):
    """What a write added to one learner's log."""

    course: CourseRef
    serving: Serving  # before it was committed
    change: Change
    stepped: tuple[str, Walk] | None = None  # with the model's version, if the state was cached

    def walk_under(self, model: Model) -> Walk | None:
        return self.stepped[1] if self.stepped and self.stepped[0] == model.version else None


class Stepper:
    """Meets `StateCache`: a learner's waiting answers are applied before their state is read.

    So a read finds the state that a write left, and no answer is applied twice. It has no thread:
    `LiveLearner` calls `step` whenever `ready` is set.
    """

    def __init__(self, cache: StateCache, checkpoints: Checkpoints, models: ServedModels) -> None:
        self.ready = Event()
        self.is_up, self.status, self.close = cache.is_up, cache.status, cache.close
        self._cache = cache
        self._checkpoints = checkpoints
        self._models = models
        self._stepping = Lock()
        self._changed = Condition()  # guards the rest
        self._waiting: dict[int, list[Lesson]] = {}  # by surrogate
        self._under_way: set[int] = set()
        self._stepped: list[Lesson] = []
        self._answers = Counter[CourseRef]()  # from `offer` to `collect`
        self._missed: set[CourseRef] = set()
        self._stuck = False  # whether a write has waited in vain since the last `collect`

    def offer(self, course: CourseRef, committed: Recorded) -> None:
        """Blocks while too many answers are waiting. If that lasts, it drops these."""
        serving, changes = committed.serving, [each for each in committed.changes if each.rows]
        if not (serving and changes):
            return
        answers = sum(len(change.rows) for change in changes)
        with self._changed:
            # Other courses' writes queue behind this one, so a stuck thread is waited for once.
            patience = 0 if self._stuck else _PATIENCE_SECONDS
            if self._changed.wait_for(lambda: self._has_room(course), patience):
                metrics.PENDING.inc(answers)
                self._answers[course] += answers
                for change in changes:
                    self._add(Lesson(course, serving, change))
            else:
                self._stuck = True
                if self._models.learns(serving):
                    metrics.UNLEARNED.inc(answers)
                    self._missed.add(course)
        self.ready.set()

    def step(self) -> int:
        """One round, of the learners who have waited longest. Gives its number of answers."""
        return self._step(self._waiting)

    def waiting(self) -> int:
        """How many answers `collect` has yet to give."""
        with self._changed:
            return self._answers.total()

    def collect(self) -> tuple[list[Lesson], set[CourseRef]]:
        """What there is to learn from since the last call, and the courses that lost answers."""
        lessons, done = [], 0
        with self._changed:
            for lesson in self._stepped:
                self._answers[lesson.course] -= len(lesson.change.rows)
                if self._models.learns(lesson.serving):
                    lessons.append(lesson)
                else:
                    done += len(lesson.change.rows)
            missed, self._stuck = self._missed, False
            self._stepped, self._missed, self._answers = [], set(), +self._answers
            self._changed.notify_all()
        metrics.PENDING.dec(done)
        return lessons, missed

    def get(self, keys: Sequence[int]) -> Sequence[bytes | None]:
        self._settle(keys)  # The key of a model's state is the learner's surrogate.
        return self._cache.get(keys)

    def put(self, values: Mapping[int, bytes]) -> None:
        self._cache.put(values)

    def drop(self, surrogates: Sequence[int]) -> bool:
        self._settle(surrogates)
        return self._cache.drop(surrogates)

    def _has_room(self, course: CourseRef) -> bool:
        own = self._answers[course]
        return own < MAX_WAITING and not (own and self._answers.total() > SHARES * MAX_WAITING)

    def _add(self, lesson: Lesson) -> None:
        if (own := self._waiting.get(surrogate := lesson.change.before.surrogate)) is None:
            self._waiting[surrogate] = [lesson]
        elif own[-1].serving == lesson.serving and own[-1].change.leads_to(lesson.change):
            own[-1] = lesson._replace(change=own[-1].change.then(lesson.change))
        else:
            own.append(lesson)
            # Threads may offer in another order than they committed.
            own.sort(key=lambda each: each.change.after.arrivals)

    def _settle(self, surrogates: Sequence[int]) -> None:
        with self._changed:
            due = [each for each in surrogates if each in self._waiting or each in self._under_way]
            # Counted beforehand, so that a learner who keeps answering cannot hold the read.
            rounds = max((len(self._waiting.get(each, ())) or 1 for each in due), default=0)
        for _ in range(rounds):
            self._step(due, most=None)
            self.ready.set()

    def _step(self, surrogates: Iterable[int], most: int | None = ROUND_ANSWERS) -> int:
        with self._stepping:
            taken, answers = [], 0
            with self._changed:
                for surrogate in list(surrogates):
                    if own := self._waiting.get(surrogate):
                        taken.append(own.pop(0))
                        self._under_way.add(surrogate)
                        if not own:
                            del self._waiting[surrogate]
                        answers += len(taken[-1].change.rows)
                        if most and answers >= most:
                            break
            stepped: Mapping[int, tuple[str, Walk]] = {}
            try:
                stepped = self._advance(taken)
            except Exception:
                # No answer is lost. A state that was left behind catches up at the next read.
                logger.exception("Could not advance cached states")
            with self._changed:
                self._under_way.clear()
                self._stepped += (
                    Lesson(course, serving, change, stepped.get(change.before.surrogate))
                    for course, serving, change, _ in taken
                )
        return answers

    def _advance(self, lessons: Sequence[Lesson]) -> dict[int, tuple[str, Walk]]:
        """Gives the steps that were taken, by surrogate."""
        # Writes under other estimates or another catalogue share a call, if the model is the same.
        model_of = lru_cache(self._models.for_stepping)
        calls: dict[tuple[int, str], tuple[CourseRef, ServedModel, list[Change]]] = {}
        for course, serving, change, _ in lessons:
            if change.at_the_end and (model := model_of(course, serving)):
                key = course.number, model.version
                calls.setdefault(key, (course, model, []))[2].append(change)
        appended = calls.values()
        wanted = [(model, change.before) for _, model, own in appended for change in own]
        fetched = state_store.fetch(self._cache, wanted) if wanted else {}
        stepped, after = {}, []
        for course, model, own in appended:
            found = [(c, old) for c in own if (old := fetched[c.before]) and old.is_at(c.before)]
            if not found:
                continue
            answers = [[row.interaction() for row in change.rows] for change, _ in found]
            scored = model.serving.learn and sum(map(len, answers)) >= _SCORED_ANSWERS
            states, walks = model.walk([old.state for _, old in found], answers, scored=scored)
            for (change, old), state, walk in zip(found, states, walks, strict=True):
                new = CachedState(state, change.after.head(), change.end())
                stepped[new.head.surrogate] = model.version, walk
                after.append((model.version, new))
                if is_due(change.before, new.head):
                    self._checkpoints.keep(course.number, Kind.MODEL, model.version, old, new)
        state_store.keep(self._cache, Kind.MODEL, after)
        return stepped
