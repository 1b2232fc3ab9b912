"""A course without a service. The question AB3 has the skills A and B."""

from dataclasses import dataclass
from random import Random

import numpy as np

from models.mastery.attempt import DAY, KEY, Attempt, key_of
from models.mastery.belief import Constants
from models.mastery.calibration import QUESTION, Calibration, Typical
from models.mastery.constants import HIGHEST, LOWEST
from models.mastery.record import MasteryRecord

SKILLS = "ABCD"
YEAR = 365 * DAY
QUESTIONS = [f"{tags}{n}" for tags in (*SKILLS, "AB", "untagged") for n in range(8)]


@dataclass(frozen=True)
class Syllabus:
    size: int = 20
    bar: float | None = None
    retention: float = 0.9

    def skills_of(self, question_id):
        return tuple(filter(str.isupper, question_id))

    def threshold(self, skill):
        return self.bar

    def size_of(self, skill):
        return self.size


COURSE = Syllabus()
EMPTY = MasteryRecord.empty(Calibration())


def newcomer(**typical):
    """In a course where each of these skills has questions of one difficulty."""
    return MasteryRecord.empty(Calibration(skills={s: Typical(d) for s, d in typical.items()}))


def any_newcomer(seed):
    """Under any calibration that a fit can give. Each constant is often at a bound."""
    random = Random(seed)
    bounds = zip(LOWEST.tolist(), HIGHEST.tolist(), strict=True)
    constants = Constants(*(random.choice([a, b, random.uniform(a, b)]) for a, b in bounds))
    skills = {s: Typical(random.gauss(-1, 1.5), random.random(), 0.05) for s in SKILLS}
    keys = np.array(sorted(map(key_of, QUESTIONS)), KEY)
    rows = np.array([(random.gauss(0, 2), random.choice([0, 0, 0.5])) for _ in keys], QUESTION)
    return MasteryRecord.empty(Calibration(constants, Typical(), skills, keys, rows))


def history(seed, length=150):
    random, time = Random(seed), 0.0
    chance = random.uniform(0.6, 0.95)
    for _ in range(length):
        time += random.choice([0, 30, 30, 30, 30, DAY / 2, 3 * DAY, YEAR])
        score, hints = random.choice([None, None, random.random()]), random.choice([None, 0, 0, 2])
        yield Attempt(random.choice(QUESTIONS), random.random() < chance, time, score, hints)


def steps(seed):
    record = any_newcomer(seed)
    for attempt in history(seed):
        yield record, attempt, (record := record.after([attempt], COURSE))


def answers(results, *, questions=None, start=0.0, **extras):
    """A minute apart. Unless they are named, the questions are new on each day."""
    names = questions or [f"A{start:.0f}-{n}" for n in range(len(results))]
    return [
        Attempt(name, result == "R", start + 60 * n, **extras)
        for n, (name, result) in enumerate(zip(names, results, strict=True))
    ]


def skill_after(attempts, course=COURSE, at=None, record=EMPTY):
    return record.after(attempts, course).skill("A", course, at)
