"""The service's tutor, without HTTP or SQL."""

from functools import partial
from typing import NamedTuple

from models.live.state import memories
from models.mastery.attempt import Attempt
from models.mastery.fit import Item, calibrate
from models.mastery.record import MasteryRecord
from tutoring.catalogue import Catalogue
from tutoring.entries import StoredQuestion
from tutoring.ranking import Rankings
from tutoring.recommendations import Asking, advise
from tutoring.turn import Turn


class Pupil(NamedTuple):
    state: bytes
    record: MasteryRecord


class OfflineTutor:
    """`model` is a `Live`, whose estimates stay as they are. `earlier` logs calibrate mastery."""

    def __init__(self, model, questions, earlier, settings=None):
        self.model, self.questions = model, questions
        stored = (StoredQuestion(n, *each, None, False) for n, each in enumerate(questions, 1))
        self.catalogue = Catalogue(stored, settings)
        items = {each.id: Item(each.skills) for each in questions}
        calibration = calibrate(map(_attempts, earlier), items)
        self.newcomer = Pupil(model.initial_state(), MasteryRecord.empty(calibration))
        self._ranking = partial(Rankings().get, model, self.catalogue, wait=True)

    def advise(self, pupils, wishes):
        return [advice.recommendations for advice in self.advice(pupils, wishes)]

    def advice(self, pupils, wishes):
        asking = [
            Asking(self.turn(p, wish), p.state) for p, wish in zip(pupils, wishes, strict=True)
        ]
        return advise(self.model, asking)

    def turn(self, pupil, wish):
        state, record = pupil
        return Turn(wish, self.catalogue, record, record.recent, self._ranking, memories(state))

    def after(self, pupils, histories):
        states = self.model.advance([pupil.state for pupil in pupils], histories)
        return [
            Pupil(state, pupil.record.after(_attempts(history), self.catalogue))
            for state, pupil, history in zip(states, pupils, histories, strict=True)
        ]


def _attempts(history):
    return [Attempt(a.question_id, a.correct, a.time or 0, a.score, a.hints) for a in history]
