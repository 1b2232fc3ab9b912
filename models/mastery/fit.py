"""A calibration from a course's answers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from models.mastery.attempt import KEY, UNTAGGED, Attempt, key_of
from models.mastery.calibration import QUESTION, Calibration, Typical
from models.mastery.rasch import difficulties


class Item(NamedTuple):
    """What the course says of a question."""

    skills: tuple[str, ...] = ()
    difficulty: float | None = None  # the logit of a newcomer's failure, until answers tell
    options: int | None = None


def calibrate(histories: Iterable[Sequence[Attempt]], items: Mapping[str, Item]) -> Calibration:
    """Each history is one learner's answers, in order. `items` is by question id."""
    if not items:
        return Calibration()
    numbers = {name: n for n, name in enumerate(items)}
    firsts = [
        (learner, numbers[name], attempt.correct)
        for learner, history in enumerate(histories)
        for name, attempt in {a.question_id: a for a in reversed(history)}.items()
        if name in numbers
    ]
    learner, question, correct = np.array(firsts, np.intp).reshape(-1, 3).T
    groups: dict[tuple[str, ...], int] = {}
    group = np.array([groups.setdefault(item.skills, len(groups)) for item in items.values()])
    given = np.array([item.difficulty for item in items.values()], float)
    rows = np.empty(len(items), QUESTION)
    rows["guess"] = [1 / item.options if item.options else 0.0 for item in items.values()]
    rows["difficulty"] = difficulties(learner, question, correct * 1.0, group, given, rows["guess"])
    by_skill = defaultdict(list)
    for item, difficulty in zip(items.values(), rows["difficulty"].tolist(), strict=True):
        for skill in item.skills or (UNTAGGED,):
            by_skill[skill].append(difficulty)
    skills = {s: Typical(float(np.mean(own)), float(np.var(own))) for s, own in by_skill.items()}
    keys = np.fromiter(map(key_of, items), KEY, len(items))
    order = keys.argsort()
    return Calibration(Typical(), skills, keys[order], rows[order])
