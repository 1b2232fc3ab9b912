"""Mastery on simulated learners, whose true chances are known.

python -m benchmarks.simulated_mastery
"""

import json

import numpy as np

from models.mastery.attempt import Attempt
from models.mastery.fit import Bank, Item, calibrate
from models.mastery.record import MasteryRecord

SKILLS, QUESTIONS = 8, 30
# The deviation of a skill around the learner's level, what an answer teaches, and its deviation.
CLASSES = {
    "steady": (0.7, 0.0, 0.0),
    "learning": (0.7, 0.06, 0.15),
    "alike on all skills": (0.3, 0.02, 0.05),
    "uneven": (1.2, 0.03, 0.1),
}


def sigmoid(value):
    return 1 / (1 + np.exp(-value))


def simulate(learners, deviation, gain, drift, seed=0):
    """The items, the histories, and each learner's true mean chance on each skill at the end."""
    random = np.random.default_rng(seed)
    difficulty = random.normal(-0.3, 0.6, (SKILLS, 1)) + random.normal(0, 0.8, (SKILLS, QUESTIONS))
    items = {f"{s}-{q}": Item((str(s),)) for s in range(SKILLS) for q in range(QUESTIONS)}
    histories, truths = [], []
    for _ in range(learners):
        ability = random.normal(0, 0.8) + random.normal(0, deviation, SKILLS)
        history = []
        for skill in random.permutation(SKILLS):
            for question in random.permutation(QUESTIONS)[: random.integers(1, 25)]:
                correct = random.random() < sigmoid(ability[skill] - difficulty[skill, question])
                history.append(Attempt(f"{skill}-{question}", bool(correct), 0.0))
                ability[skill] += random.normal(gain, drift)
        histories.append(history)
        truths.append(sigmoid(ability[:, None] - difficulty).mean(1))
    return items, histories, np.array(truths)


def coverage(items, histories, truths):
    """The share of true chances inside their interval, for the half that was not calibrated on."""
    half = len(histories) // 2
    empty, bank = MasteryRecord.empty(calibrate(histories[:half], items)), Bank(items)
    inside = [
        skill.low <= truth <= skill.high
        for history, own in zip(histories[half:], truths[half:], strict=True)
        for skill, truth in zip(
            empty.after(history, bank).skills(map(str, range(SKILLS)), bank), own, strict=True
        )
    ]
    return float(np.mean(inside))


def guessers_mastering(options, honest_right, guessers=1000, questions=40, seed=0):
    """The share of guessers who are ever called mastered, beside a class of 50 that is honest."""
    random = np.random.default_rng(seed)

    def history(chance):
        results = (random.random(questions) < chance).tolist()
        return [Attempt(str(n), correct, 0.0) for n, correct in enumerate(results)]

    items = {str(n): Item(("skill",), options=options) for n in range(questions)}
    calibration, bank = calibrate([history(honest_right) for _ in range(50)], items), Bank(items)
    records = (
        MasteryRecord.empty(calibration).after(history(1 / options), bank) for _ in range(guessers)
    )
    return float(np.mean([each.skill("skill", bank).due_at is not None for each in records]))


def main():
    figures = {
        "coverage of the 90% interval": {
            f"{name}, {size} learners": coverage(*simulate(2 * size, *kind))
            for name, kind in CLASSES.items()
            for size in (30, 300)
        },
        "guessers who ever master": {
            f"{options} options, a class at {right}": guessers_mastering(options, right)
            for options in (2, 4)
            for right in (0.6, 0.8, 0.95)
        },
    }
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
