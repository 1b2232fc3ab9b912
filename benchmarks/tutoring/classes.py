"""`learn` against a fixed order with three right in a row, in simulated classes."""

import json

import numpy as np

from benchmarks.tutoring.learners import NEEDS, QUESTIONS_A_SKILL, AllOrNone, Gradual
from benchmarks.tutoring.offline import OfflineTutor
from models.interface import Interaction, Question
from models.live.model import Live
from models.live.refit import History, refit
from models.mastery.skill import DEFAULT_THRESHOLD
from models.starter import Starter
from tutoring.entries import StoredSkill
from tutoring.turn import Wish

# The second was chosen with seed 0.
THRESHOLDS = (DEFAULT_THRESHOLD, 0.7)
GOAL = 11
SYLLABUS = range(len(NEEDS))
_EARLIER_CLASS = 150
_MOST_QUESTIONS = 1000


def needed_for(skill):
    return sorted({skill}.union(*map(needed_for, NEEDS[skill])))


class Run:
    """One learner's answers under one policy."""

    def __init__(self, learner, seed):
        self.learner, self.answers = learner, []
        self._dice = np.random.default_rng(seed)
        self._reached = 0 if self.has_reached_goal() else None

    def has_reached_goal(self):
        return all(map(self.learner.has_mastered, needed_for(GOAL)))

    def ask(self, skill, question):
        correct = self.learner.answer(skill, question)
        self.answers.append(Interaction(f"{skill}-{question}", (str(skill),), correct))
        if self._reached is None and self.has_reached_goal():
            self._reached = len(self.answers)
        return self.answers[-1]

    def three_in_a_row(self, skills):
        for skill in skills:
            run = 0
            while run < 3:
                question = self._dice.integers(QUESTIONS_A_SKILL)
                run = run + 1 if self.ask(skill, question).correct else 0

    def knowing_the_truth(self, skills):
        """What no tutor can do: it leaves each skill at the very answer that masters it."""
        for skill in skills:
            while not self.learner.has_mastered(skill) and len(self.answers) < _MOST_QUESTIONS:
                self.ask(skill, self._dice.integers(QUESTIONS_A_SKILL))

    def figures(self, skills):
        """A learner who was stopped too early goes through `skills` again, until they arrive."""
        stopped, truly = len(self.answers), list(map(self.learner.has_mastered, needed_for(GOAL)))
        while self._reached is None and len(self.answers) < _MOST_QUESTIONS:
            self.three_in_a_row(skills)
        return {
            "questions to true mastery": _MOST_QUESTIONS
            if self._reached is None
            else self._reached,
            "questions until it stops": stopped,
            "false masteries": 1 - np.mean(truly),
            "at the goal when it stops": all(truly),
        }


def tutor_after(earlier, threshold):
    """A course with no trained model, whose live estimates come from an earlier class."""
    for run in earlier:
        run.three_in_a_row(SYLLABUS)
    base = Starter()
    model = Live(base, refit(base, (History(run.answers) for run in earlier)))
    questions = [
        Question(f"{s}-{n}", (str(s),)) for s in SYLLABUS for n in range(QUESTIONS_A_SKILL)
    ]
    settings = {str(s): StoredSkill(tuple(map(str, NEEDS[s])), threshold) for s in SYLLABUS}
    return OfflineTutor(model, questions, [run.answers for run in earlier], settings)


def lead(tutor, runs):
    pupils = dict.fromkeys(range(len(runs)), tutor.newcomer)
    for _ in range(_MOST_QUESTIONS):
        wishes = [Wish(str(n), "learn", [str(GOAL)]) for n in pupils]
        found = zip(pupils, tutor.advise(pupils.values(), wishes), strict=True)
        asked = {n: own[0].question.id.split("-") for n, own in found if own}
        if not asked:
            return
        answers = [[runs[n].ask(*map(int, place))] for n, place in asked.items()]
        pupils = dict(zip(asked, tutor.after([pupils[n] for n in asked], answers), strict=True))


def compare(kind, learners, seed, thresholds):
    difficulty = np.random.default_rng(seed).normal(size=(len(NEEDS), QUESTIONS_A_SKILL))

    def new_class(size, number):
        """The same learners, each time that it is called with the same number."""
        seeds = [(seed, number, n) for n in range(size)]
        return [Run(kind(difficulty, (*own, 0)), (*own, 1)) for own in seeds]

    figures = {}
    for name, order in {"the syllabus": SYLLABUS, "needed skills": needed_for(GOAL)}.items():
        runs = new_class(learners, 1)
        for run in runs:
            run.three_in_a_row(order)
        figures[f"three in a row, {name}"] = [run.figures(order) for run in runs]
    runs = new_class(learners, 1)
    for run in runs:
        run.knowing_the_truth(needed_for(GOAL))
    figures["an oracle"] = [run.figures(needed_for(GOAL)) for run in runs]
    for threshold in thresholds:
        runs = new_class(learners, 1)
        lead(tutor_after(new_class(_EARLIER_CLASS, 0), threshold), runs)
        figures[f"learn, threshold {threshold}"] = [run.figures(needed_for(GOAL)) for run in runs]
    return {
        policy: {name: mean_and_error([each[name] for each in own]) for name in own[0]}
        for policy, own in figures.items()
    }


def mean_and_error(values):
    return f"{np.mean(values):.3f} ± {np.std(values) / np.sqrt(len(values)):.3f}"


def learn(learners: int = 200, seed: int = 1):
    """Simulated. Means over the learners, with their standard errors."""
    found = {
        kind.__name__: compare(kind, learners, seed, THRESHOLDS) for kind in (AllOrNone, Gradual)
    }
    print(json.dumps(found, indent=2, ensure_ascii=False))
