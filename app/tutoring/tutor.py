"""Gathers what the tutor's routes work on."""

import math
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import TypeVar

from app.answers.head import START
from app.inference.loaded import StillLoadingError, once_loaded
from app.inference.served import ServedModel
from app.inference.states import Moment, States, View
from app.storage.catalogue import questions
from app.storage.connection.course import CourseDatabase
from app.storage.log import attempts, histories
from app.tutoring.catalogues import Catalogues
from app.tutoring.learner import Learner
from models.interface import Interaction, LookedUp, Question
from models.mastery.attempt import Attempt
from models.mastery.record import RECENT, MasteryRecord
from tutoring.catalogue import Catalogue

Also = TypeVar("Also")


class Tutor:
    """Of one course. It blocks."""

    def __init__(self, database: CourseDatabase, states: States, catalogues: Catalogues) -> None:
        self.database = database
        self._states = states
        self._catalogues = catalogues

    def catalogue(self) -> Catalogue:
        return self._catalogues.current(self.database)

    def last_catalogue(self) -> Catalogue | None:
        """It does not block, and so may be behind."""
        return self._catalogues.last(self.database.course)

    def check_goal(self, goal: Sequence[str], field: str) -> None:
        """Refuse a skill that has neither a question nor a setting."""
        catalogue = self.catalogue()
        others = [name for name in goal if not catalogue.has_skill(name)]
        self.database.read(questions.check_skills, others, field)

    def states(self, learner_ids: Sequence[str]) -> View:
        return self._states.current(self.database, learner_ids)

    def look_up(self, model: ServedModel, asked: Sequence[Question]) -> LookedUp:
        """`model.look_up`, which is faster for the questions that have come before."""
        return self._states.tables.look_up(self.database.course, model, asked, list)

    def learner(self, learner_id: str, latest: int = 0) -> Learner:
        """Its `recent` covers at least the `latest` answers."""

        def read(moment: Moment) -> list[str]:
            head = moment.heads.get(learner_id) if latest > RECENT else None
            return histories.latest_questions(moment.connection, head, latest) if head else []

        (learner,), recent = self._gather([learner_id], read)
        return replace(learner, recent=recent) if recent else learner

    def learners(self, learner_ids: Sequence[str]) -> list[Learner]:
        """In the order asked, and all of one moment."""
        return self._gather(learner_ids, lambda _: None)[0]

    def records(self, learner_ids: Sequence[str]) -> tuple[Catalogue, dict[str, MasteryRecord]]:
        catalogue_of = self._catalogues.as_of_snapshot(self.database)

        def read(moment: Moment) -> tuple[Catalogue, dict[str, MasteryRecord]]:
            catalogue = catalogue_of(moment.connection, moment.serving)
            return catalogue, moment.records(catalogue)

        return self._states.read(self.database, learner_ids, read)

    def at_hand(self, learner_ids: Collection[str], longest: int) -> dict[str, Learner]:
        """Those for whom nothing has to be loaded, and no more than `longest` answers replayed."""
        try:
            if self.last_catalogue():
                return self._read(learner_ids, lambda _: None, longest)[0]
        except StillLoadingError:
            pass
        return {}

    def with_history(self, learner_id: str) -> tuple[Learner, list[Attempt]]:
        def read(moment: Moment) -> list[Attempt]:
            starts = {head.surrogate: START for head in moment.heads.values()}
            tails = attempts.tails(moment.connection, starts)
            return [attempt for tail in tails.values() for _, attempt in tail]

        (learner,), history = self._gather([learner_id], read)
        return learner, history

    def suppose(self, learner: Learner, answers: Sequence[Interaction]) -> Learner:
        """As the learner would be if these answers were recorded now."""
        catalogue = learner.catalogue.after(answers)
        tagged = [a._replace(skills=catalogue.skills_of(a.question_id)) for a in answers]
        return learner.after(tagged, catalogue)

    def _gather(
        self, learner_ids: Collection[str], also: Callable[[Moment], Also]
    ) -> tuple[list[Learner], Also]:
        found, more = once_loaded(lambda: self._read(learner_ids, also, math.inf))
        return [found[name] for name in learner_ids], more

    def _read(
        self, learner_ids: Collection[str], also: Callable[[Moment], Also], longest: float
    ) -> tuple[dict[str, Learner], Also]:
        catalogue_of = self._catalogues.as_of_snapshot(self.database)

        def read(moment: Moment) -> tuple[dict[str, Learner], Also]:
            model, known = moment.view(longest)
            catalogue = catalogue_of(moment.connection, moment.serving)
            records, now = moment.records(catalogue, longest), time.time()
            learners = {
                name: Learner(model, catalogue, known[name].state, record, record.recent, now)
                for name, record in records.items()
                if name in known
            }
            return learners, also(moment)

        return self._states.read(self.database, learner_ids, read)
