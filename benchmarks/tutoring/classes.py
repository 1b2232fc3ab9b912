"""`learn` against n right in a row, in simulated classes: questions against false masteries."""

from typing import NamedTuple

import numpy as np

from benchmarks.tutoring.learners import NEEDS, QUESTIONS_A_SKILL, AllOrNone, Gradual, HeadStart
from benchmarks.tutoring.offline import OfflineTutor
from models.interface import Interaction, Question
from models.live.model import Live
from models.live.refit import History, refit
from models.mastery.attempt import DAY
from models.starter import Starter
from tutoring.entries import StoredSkill
from tutoring.turn import Wish

KINDS = {"known-or-not": AllOrNone, "gradual": Gradual, "head-start": HeadStart}
THRESHOLDS = (0.75, 0.8, 0.85)
RUNS = range(2, 9)
GOAL = 11
SYLLABUS = range(len(NEEDS))
_EARLIER_CLASS = 150
_MOST_QUESTIONS = 1000


def needed_for(skill):
    return sorted({skill}.union(*map(needed_for, NEEDS[skill])))


class Run:
    """One learner's answers under one policy."""

    def __init__(self, learner, seed):
        self.learner, self.answers, self.day = learner, [], 1
        self._dice = np.random.default_rng(seed)

    @property
    def now(self):
        return self.day * DAY + 30 * len(self.answers)

    def ask(self, skill, question):
        correct = self.learner.answer(skill, question)
        self.answers.append(Interaction(f"{skill}-{question}", (str(skill),), correct, self.now))
        return self.answers[-1]

    def in_a_row(self, length, skills):
        for skill in skills:
            run = 0
            while run < length and len(self.answers) < _MOST_QUESTIONS:
                question = self._dice.integers(QUESTIONS_A_SKILL)
                run = run + 1 if self.ask(skill, question).correct else 0
        return self

    def false_masteries(self):
        """The share of the needed skills, asked or passed over, that are not truly mastered."""
        return 1 - np.mean(list(map(self.learner.has_mastered, needed_for(GOAL))))


class Point(NamedTuple):
    questions: float
    false: float
    questions_error: float
    false_error: float

    @classmethod
    def of(cls, runs):
        values = np.array([(len(run.answers), run.false_masteries()) for run in runs])
        return cls(*values.mean(0), *values.std(0) / np.sqrt(len(runs)))

    def __str__(self):
        questions = f"{self.questions:5.1f} ± {self.questions_error:.1f} questions"
        return f"{questions}, {self.false:5.1%} ± {self.false_error:.1%} false"


class Course:
    """It has no trained model. Its estimates and calibration come from an earlier class."""

    def __init__(self, kind, seed):
        self._kind, self._seed = kind, seed
        self._difficulty = np.random.default_rng(seed).normal(size=(len(NEEDS), QUESTIONS_A_SKILL))
        earlier = self._new_class(_EARLIER_CLASS, 0)
        self._log = [run.in_a_row(3, SYLLABUS).answers for run in earlier]
        self._model = Live(base := Starter(), refit(base, map(History, self._log)))

    def in_a_row(self, length, learners):
        runs = self._new_class(learners, 1)
        return Point.of([run.in_a_row(length, needed_for(GOAL)) for run in runs])

    def learn(self, threshold, learners):
        """A learner who has had enough for now comes back the next day."""
        questions = [
            Question(f"{s}-{n}", (str(s),)) for s in SYLLABUS for n in range(QUESTIONS_A_SKILL)
        ]
        settings = {str(s): StoredSkill(tuple(map(str, NEEDS[s])), threshold) for s in SYLLABUS}
        tutor = OfflineTutor(self._model, questions, self._log, settings)
        runs = self._new_class(learners, 1)
        pupils = dict.fromkeys(range(learners), tutor.newcomer)
        for _ in range(_MOST_QUESTIONS):
            wishes = [Wish(str(n), "learn", [str(GOAL)], now=runs[n].now) for n in pupils]
            answers = {}
            for n, advice in zip(pupils, tutor.advice(pupils.values(), wishes), strict=True):
                if advice.recommendations:
                    place = advice.recommendations[0].question.id.split("-")
                    answers[n] = [runs[n].ask(*map(int, place))]
                elif advice.ending == "enough for now":
                    runs[n].day += 1
                    answers[n] = []
            if not answers:
                break
            after = tutor.after([pupils[n] for n in answers], list(answers.values()))
            pupils = dict(zip(answers, after, strict=True))
        return Point.of(runs)

    def _new_class(self, size, number):
        """The same learners, each time that it is called with the same number."""
        seeds = [(self._seed, number, n) for n in range(size)]
        return [Run(self._kind(self._difficulty, (*own, 0)), (*own, 1)) for own in seeds]


def questions_at(false, points):
    """On the line through the points that no other beats on both counts."""
    rising = []
    for point in sorted(points, key=lambda point: (point.false, point.questions)):
        if not rising or point.questions < rising[-1].questions:
            rising.append(point)
    return np.interp(false, [p.false for p in rising], [p.questions for p in rising])


def learn(learners: int = 300, seed: int = 1, kind: str = ""):
    """Simulated. Means over the learners, with their standard errors."""
    for name in [kind] if kind else KINDS:
        course = Course(KINDS[name], seed)
        rows = {length: course.in_a_row(length, learners) for length in RUNS}
        for length, point in rows.items():
            print(f"{name}, {length:2} in a row: {point}")
        for threshold in THRESHOLDS:
            point = course.learn(threshold, learners)
            rival = questions_at(point.false, rows.values())
            saved = f"in a row needs {rival:.0f}: {1 - point.questions / rival:.0%} saved"
            print(f"{name}, learn {threshold:.2f}: {point}; {saved}", flush=True)
