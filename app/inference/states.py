"""The SQL log is the truth. A learner's state is a cache of the active model run over it."""

import math
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import NamedTuple, TypeVar

from app.answers.head import Head
from app.inference import replay, state_store
from app.inference.cache import StateCache
from app.inference.calibrations import HeldCalibrations
from app.inference.checkpoints import Checkpoints
from app.inference.loaded import StillLoadingError, once_loaded
from app.inference.records import current_records
from app.inference.seal import CachedState
from app.inference.served import ServedModel, ServedModels
from app.storage.connection.course import CourseConnection, CourseDatabase, CourseRef
from app.storage.connection.database import Database
from app.storage.control.serving import Serving
from app.storage.log import learners
from models.mastery.record import MasteryRecord, Syllabus

Taught = TypeVar("Taught", bound=Syllabus)
Also = TypeVar("Also")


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
        self._cache = cache
        self._checkpoints = checkpoints
        self._models = models
        self._calibrations = HeldCalibrations()
        self._records_at = partial(current_records, cache, checkpoints)

    def cached(
        self, learner_ids: Mapping[CourseRef, Collection[str]]
    ) -> dict[CourseRef, View | StillLoadingError]:
        """Those of the learners whose state is at hand, by one query and one look at the cache."""
        found = self._database.read(learners.heads_by_course, learner_ids)
        models, views = {}, dict[CourseRef, View | StillLoadingError]()
        for course, (serving, _) in found.items():
            try:
                models[course] = self._models.use(CourseDatabase(self._database, course), serving)
            except StillLoadingError as error:
                views[course] = error
        wanted = [
            (models[course], head) for course in models for head in found[course].heads.values()
        ]
        fetched = state_store.fetch(self._cache, wanted)
        for course, model in models.items():
            views[course] = _view(model, learner_ids[course], found[course].heads, fetched)
        return views

    def current(self, database: CourseDatabase, learner_ids: Collection[str]) -> View:
        """All of the learners, with the log replayed where a state is absent or stale."""
        return once_loaded(lambda: self.replayed(database, learner_ids))

    def replayed(
        self, database: CourseDatabase, learner_ids: Collection[str], longest: float = math.inf
    ) -> View:
        """`current`, without the learners for whom that takes more than `longest` answers.

        It raises `StillLoadingError` rather than wait for the model.
        """
        view, replayed = database.snapshot(self._replay_missing, learner_ids, longest)
        self._drop_erased(database, replayed)
        return view

    def with_records(
        self,
        database: CourseDatabase,
        learner_ids: Collection[str],
        syllabus_of: Callable[[CourseConnection, Serving], Taught],
        also: Callable[[CourseConnection, Mapping[str, Head]], Also],
        longest: float,
    ) -> tuple[View, Taught, dict[str, MasteryRecord], Also]:
        """`replayed`, with the learners' mastery and what `also` reads, all of one moment."""
        cached: dict[str, Head] = {}

        def read(
            connection: CourseConnection,
        ) -> tuple[View, Taught, dict[str, MasteryRecord], Also]:
            serving, heads = _heads(connection, learner_ids)
            view, replayed = self._replay_at(connection, learner_ids, serving, heads, longest)
            syllabus = syllabus_of(connection, serving)
            empty = self._newcomer(connection, serving)
            found, new = self._records_at(
                connection, serving, syllabus, empty, heads.values(), longest
            )
            cached.update(replayed | {name: head for name, head in heads.items() if head in new})
            records = {
                name: found[heads[name]] if name in heads else empty
                for name in view.learners
                if name not in heads or heads[name] in found
            }
            return view, syllabus, records, also(connection, heads)

        result = database.snapshot(read)
        self._drop_erased(database, cached)
        return result

    def records(
        self,
        database: CourseDatabase,
        learner_ids: Collection[str],
        syllabus_of: Callable[[CourseConnection, Serving], Taught],
    ) -> tuple[Taught, dict[str, MasteryRecord]]:
        """Mastery alone, for which no model is loaded or run."""
        cached: dict[str, Head] = {}

        def read(connection: CourseConnection) -> tuple[Taught, dict[str, MasteryRecord]]:
            serving, heads = _heads(connection, learner_ids)
            syllabus = syllabus_of(connection, serving)
            empty = self._newcomer(connection, serving)
            found, new = self._records_at(
                connection, serving, syllabus, empty, heads.values(), math.inf
            )
            cached.update((name, head) for name, head in heads.items() if head in new)
            return syllabus, {n: found[heads[n]] if n in heads else empty for n in learner_ids}

        result = database.snapshot(read)
        self._drop_erased(database, cached)
        return result

    def _newcomer(self, connection: CourseConnection, serving: Serving) -> MasteryRecord:
        return MasteryRecord.empty(self._calibrations.get(connection, serving.calibration_token))

    def _drop_erased(self, database: CourseDatabase, replayed: dict[str, Head]) -> None:
        """A replay may have raced an erasure. One that commits later drops the state itself."""
        if replayed:
            alive = {head.surrogate for head in database.read(learners.heads, replayed).values()}
            if erased := {head.surrogate for head in replayed.values()} - alive:
                self._cache.drop(list(erased))

    def _replay_missing(
        self, connection: CourseConnection, learner_ids: Collection[str], longest: float = math.inf
    ) -> tuple[View, dict[str, Head]]:
        return self._replay_at(connection, learner_ids, *_heads(connection, learner_ids), longest)

    def _replay_at(
        self,
        connection: CourseConnection,
        learner_ids: Collection[str],
        serving: Serving,
        heads: Mapping[str, Head],
        longest: float = math.inf,
    ) -> tuple[View, dict[str, Head]]:
        model = self._models.use(connection, serving)
        fetched = state_store.fetch(self._cache, [(model, head) for head in heads.values()])
        view = _view(model, learner_ids, heads, fetched)
        missing = {name: head for name, head in heads.items() if name not in view.learners}
        stale = {head: fetched[head] for head in missing.values()}
        replaying = replay.of_model(connection, self._cache, self._checkpoints, model)
        states = {head: state for state, head, _ in replaying.to(stale, longest)}
        replayed = {name: head for name, head in missing.items() if head in states}
        view.learners.update(
            (name, LearnerState(states[head], head.interactions)) for name, head in replayed.items()
        )
        return view, replayed


def _heads(connection: CourseConnection, learner_ids: Collection[str]) -> learners.CourseHeads:
    course = connection.course
    return learners.heads_by_course(connection.shared, {course: learner_ids})[course]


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
