"""A learner with a tutor, without a service. Each question's chance of success is given."""

from functools import partial
from itertools import islice

import numpy as np

from models.mastery.attempt import DAY, Attempt
from models.mastery.calibration import Calibration
from models.mastery.record import MasteryRecord
from tutoring.catalogue import Catalogue
from tutoring.entries import StoredQuestion, StoredSkill
from tutoring.ranking import Rankings
from tutoring.recommendations import Asking, advise
from tutoring.turn import Turn, Wish


class FixedChances:
    """A new learner has the first of each question's logits, and any other the second."""

    version, estimates = "fixed", None

    def __init__(self, logits):
        self.logits, self.scored = logits, 0

    def knows(self, question_id):
        return True

    def initial_state(self):
        return 0

    def look_up(self, questions):
        return iter(questions)

    def predict_rows(self, states, asked, lengths, at=None):
        return np.concatenate(self.predict(states, [list(islice(asked, n)) for n in lengths], at))

    def predict(self, states, questions, at=None):
        self.scored += sum(len(own) for state, own in zip(states, questions, strict=True) if state)
        rows = zip(states, questions, strict=True)
        logits = [np.array([self.logits[q.id][state] for q in own]) for state, own in rows]
        return [(1 / (1 + np.exp(-own))).astype(np.float32) for own in logits]


class Classroom:
    """A question's id is its skills, a letter each, and a number."""

    def __init__(self, skills="ABC", size=30, needs=None, logits=None):
        spread = np.linspace(-2, 3, size).tolist()
        logits = logits or {f"{s}{n}": (x, x) for s in skills for n, x in enumerate(spread)}
        stored = (
            StoredQuestion(n, name, tuple(filter(str.isalpha, name)), None, False)
            for n, name in enumerate(logits, 1)
        )
        settings = {skill: StoredSkill(tuple(below)) for skill, below in (needs or {}).items()}
        self.catalogue, self.model = Catalogue(stored, settings), FixedChances(logits)
        self.record = MasteryRecord.empty(Calibration())
        self._ranking = partial(Rankings().get, self.model, self.catalogue, wait=True)

    def answer(self, names, correct=True, time=0):
        attempts = [Attempt(name, correct, time) for name in names]
        self.record = self.record.after(attempts, self.catalogue)

    def master(self, skill, time=0):
        self.answer([f"{skill}{n}" for n in range(12)], time=time)

    def advice(self, strategy="learn", goal="", learner="l1", **more):
        wish = Wish(learner, strategy, list(goal), **more)
        turn = Turn(wish, self.catalogue, self.record, self.record.recent, self._ranking)
        return advise(self.model, [Asking(turn, 1)])[0]

    def first(self, *arguments, **more):
        return self.advice(*arguments, **more).recommendations[0]

    def run(self, *arguments, right=lambda name: True, most=100, now=0, **more):
        """The questions that it asks in one sitting, until it is done."""
        asked = []
        while len(asked) < most and (
            found := self.advice(*arguments, now=now, **more).recommendations
        ):
            asked.append(name := found[0].question.id)
            self.answer([name], right(name), now)
        return asked

    def run_daily(self, *arguments, days, **more):
        """A sitting a day, from the second day."""
        return [self.run(*arguments, now=day * DAY, **more) for day in range(1, days + 1)]
