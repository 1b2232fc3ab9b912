"""`placement` on simulated learners who know a part of a graph, and who guess and slip."""

import json

import numpy as np
from scipy.special import expit

from benchmarks.tutoring.learners import NEEDS
from benchmarks.tutoring.offline import OfflineTutor
from models.interface import Interaction, Question
from models.live.model import Live
from models.live.refit import History, refit
from models.starter import Starter
from tutoring.entries import StoredSkill
from tutoring.inference import SURE, Inference
from tutoring.turn import Wish

_QUESTIONS_A_SKILL, _EARLIER_CLASS, _EARLIER_ANSWERS = 30, 100, 60
# The logit of success on a typical question, for one who knows the skill and one who does not.
KINDS = {"slips 10%, guesses 25%": (2.2, -1.1), "slips 15%, guesses 40%": (1.75, -0.4)}


def graphs(dice):
    """For each skill, its prerequisites."""
    return {
        "a chain of 12": [[n - 1] if n else [] for n in range(12)],
        "a branching graph of 12": NEEDS,
        "a binary tree of 15": [[(n - 1) // 2] if n else [] for n in range(15)],
        "a random graph of 30": [
            sorted(set(dice.integers(max(n - 6, 0), n, 2).tolist())) if n > 1 else []
            for n in range(30)
        ],
    }


def known_part(needs, dice):
    """What is known after any number of steps, each to any skill whose prerequisites are."""
    known = np.zeros(len(needs), bool)
    for _ in range(dice.integers(len(needs) + 1)):
        ready = [n for n, below in enumerate(needs) if not known[n] and known[below].all()]
        known[dice.choice(ready)] = True
    return known


def place(needs, logits, learners, dice, calibrated):
    difficulty = dice.normal(0, 0.7, (len(needs), _QUESTIONS_A_SKILL))

    def answer(known, skill, question):
        chance = expit(logits[0 if known[skill] else 1] - difficulty[skill, question])
        return Interaction(f"{skill}-{question}", (str(skill),), bool(dice.random() < chance))

    places = list(np.ndindex(difficulty.shape))
    earlier = [
        [answer(known, *places[n]) for n in dice.choice(len(places), _EARLIER_ANSWERS, False)]
        for known in (known_part(needs, dice) for _ in range(_EARLIER_CLASS * calibrated))
    ]
    model = Live(Starter(), refit(Starter(), map(History, earlier)))
    questions = [Question(f"{s}-{n}", (str(s),)) for s, n in places]
    settings = {str(s): StoredSkill(tuple(map(str, below))) for s, below in enumerate(needs)}
    tutor = OfflineTutor(model, questions, earlier, settings)

    truth = [known_part(needs, dice) for _ in range(learners)]
    pupils, going = [tutor.newcomer] * learners, list(range(learners))
    while going:
        found = tutor.advise([pupils[n] for n in going], [Wish(str(n), "placement") for n in going])
        asked = {
            n: own[0].question.id.split("-") for n, own in zip(going, found, strict=True) if own
        }
        going = list(asked)
        answers = [[answer(truth[n], *map(int, own))] for n, own in asked.items()]
        for n, pupil in zip(going, tutor.after([pupils[n] for n in going], answers), strict=True):
            pupils[n] = pupil
    rows = [_figures(tutor, needs, *each) for each in zip(pupils, truth, strict=True)]
    return {name: round(float(np.mean([row[name] for row in rows])), 3) for name in rows[0]}


def _figures(tutor, needs, pupil, known):
    """A skill is placed wrongly if it is passed over but not known, or known but left to teach.

    One that nothing needs is never passed over, so there the belief decides.
    """
    names, inference = list(map(str, range(len(needs)))), Inference(pupil.record, tutor.catalogue)
    skills, needed = pupil.record.skills(names, tutor.catalogue), set().union(*needs)
    passed = np.array(
        [
            each.status == "mastered"
            or (
                inference.is_inferred(each.skill)
                if n in needed
                else inference.belief(each.skill) >= SURE
            )
            for n, each in enumerate(skills)
        ]
    )
    return {
        "questions": pupil.record.answers,
        "within one skill": (passed != known).sum() <= 1,
        "exact": (passed == known).all(),
        "passed over but not known": (passed & ~known).sum(),
        "known but left to teach": (known & ~passed).sum(),
        "stuck": any(each.stuck for each in skills),
    }


def frontier(learners: int = 200, seed: int = 1, calibrated: bool = True):
    """Simulated. Means over the learners. Uncalibrated, the course has no earlier answers."""
    dice = np.random.default_rng(seed)
    for name, needs in graphs(dice).items():
        for kind, logits in KINDS.items():
            print(
                name, kind, json.dumps(place(needs, logits, learners, dice, calibrated)), sep="; "
            )
