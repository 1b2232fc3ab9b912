"""The SQL log is the truth. A learner's state is a cache of the active model run over it."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, TypeVar

from app.answers.head import Head
from app.inference import replay, state_store
from app.inference.cache import StateCache
from app.inference.calibrations import HeldCalibrations
from app.inference.checkpoints import Checkpoints
from app.inference.loaded import StillLoadingError, once_loaded
from app.inference.question_tables import QuestionTables
from app.inference.records import current_records
from app.inference.seal import CachedState
from app.inference.served import ServedModel, ServedModels
from app.storage.connection.course import CourseConnection, CourseDatabase, CourseRef
from app.storage.connection.database import Database
from app.storage.control.serving import Serving
from app.storage.log import learners
from models.mastery.record import MasteryRecord, Syllabus

T = TypeVar("T")


class LearnerState(NamedTuple):
    state: bytes
    interactions: int


class View(NamedTuple):
    """Some learners of a course, under the model that was active when they were looked up."""

    model: ServedModel
    learners: dict[str, LearnerState]


class States:
    """Blocking, and safe to call from several threads."""

    def __init__(
        self, database: Database, cache: StateCache, checkpoints: Checkpoints, models: ServedModels
    ) -> None:
        self._database = database
        self.cache = cache
        self.checkpoints = checkpoints
        self.models = models
        self.calibrations = HeldCalibrations()
        self.tables = QuestionTables()

    def cached(
        self, learner_ids: Mapping[CourseRef, Collection[str]]
    ) -> dict[CourseRef, View | StillLoadingError]:
        """Those of the learners whose state is at hand, by one query and one look at the cache."""
        found = self._database.read(learners.heads_by_course, learner_ids)
        models, views = {}, dict[CourseRef, View | StillLoadingError]()
        for course, (serving, _) in found.items():
            try:
                models[course] = self.models.use(CourseDatabase(self._database, course), serving)
            except StillLoadingError as error:
                views[course] = error
        wanted = [
            (models[course], head) for course in models for head in found[course].heads.values()
        ]
        fetched = state_store.fetch(self.cache, wanted)
        for course, model in models.items():
            views[course] = _view(model, learner_ids[course], found[course].heads, fetched)
        return views

    def current(self, database: CourseDatabase, learner_ids: Collection[str]) -> View:
        """All of the learners, with the log replayed where a state is absent or stale."""
        return once_loaded(lambda: self.replayed(database, learner_ids))

    def replayed(
        self, database: CourseDatabase, learner_ids: Collection[str], longest: float = math.inf
    ) -> View:
        """`current`, without the learners for whom that takes more than `longest` answers."""
        return self.read(database, learner_ids, lambda moment: moment.view(longest))

    def read(
        self, database: CourseDatabase, learner_ids: Collection[str], work: Callable[["Moment"], T]
    ) -> T:
        """Runs `work` in one snapshot."""
        course, kept = database.course, dict[str, Head]()

        def within(connection: CourseConnection) -> T:
            found = learners.heads_by_course(connection.shared, {course: learner_ids})[course]
            return work(Moment(self, connection, learner_ids, *found, kept))

        result = database.snapshot(within)
        # A replay may have raced an erasure. One that commits later drops the state itself.
        if kept:
            alive = {head.surrogate for head in database.read(learners.heads, kept).values()}
            if erased := {head.surrogate for head in kept.values()} - alive:
                self.cache.drop(list(erased))
        return result


class Moment(NamedTuple):
    """Some learners in one snapshot. A replay of more than `longest` answers leaves its one out."""

    states: States
    connection: CourseConnection
    learner_ids: Collection[str]
    serving: Serving
    heads: Mapping[str, Head]  # of those who exist
    kept: dict[str, Head]  # of those for whom something was put in the cache

    def view(self, longest: float = math.inf) -> View:
        """It raises `StillLoadingError` rather than wait for the model."""
        cache, model = self.states.cache, self.states.models.use(self.connection, self.serving)
        fetched = state_store.fetch(cache, [(model, head) for head in self.heads.values()])
        view = _view(model, self.learner_ids, self.heads, fetched)
        if missing := {n: head for n, head in self.heads.items() if n not in view.learners}:
            replaying = replay.of_model(self.connection, cache, self.states.checkpoints, model)
            stale = {head: fetched[head] for head in missing.values()}
            states = {head: state for state, head, _ in replaying.to(stale, longest)}
            for name, head in missing.items():
                if head in states:
                    view.learners[name] = LearnerState(states[head], head.interactions)
                    self.kept[name] = head
        return view

    def records(self, syllabus: Syllabus, longest: float = math.inf) -> dict[str, MasteryRecord]:
        """Mastery, for which no model is loaded or run."""
        states, connection, names, serving, heads, kept = self
        empty = MasteryRecord.empty(states.calibrations.get(connection, serving.calibration_token))
        stores = states.cache, states.checkpoints
        found, new = current_records(
            *stores, connection, serving, syllabus, empty, heads.values(), longest
        )
        kept.update((name, head) for name, head in heads.items() if head in new)
        records = {name: found.get(heads[name]) if name in heads else empty for name in names}
        return {name: record for name, record in records.items() if record}


def _view(
    model: ServedModel,
    learner_ids: Collection[str],
    heads: Mapping[str, Head],
    fetched: Mapping[Head, CachedState | None],
) -> View:
    """Of the learners who have no answers, or whose cached state is up to date."""
    found = dict.fromkeys(learner_ids, LearnerState(model.initial_state(), 0))
    for learner_id, head in heads.items():
        if (cached := fetched[head]) and cached.is_at(head):
            found[learner_id] = LearnerState(cached.state, head.interactions)
        else:
            del found[learner_id]
    return View(model, found)
