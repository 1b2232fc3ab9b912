"""The baseline where questions repeat: FSRS 6 with its default weights, as its package runs it."""

from collections.abc import Iterable
from math import floor, nan

import numpy as np

from models.interface import Probabilities
from models.mastery import memory
from models.mastery.attempt import DAY
from models.mastery.memory import Memory
from models.mastery.numbers import FLOATS

FSRS = "FSRS"


def fsrs(answers: Iterable[tuple[str, str, float | None, bool]]) -> Probabilities:
    """Each answer's chance beforehand, from its learner, question, time in seconds and result.

    FSRS counts whole days, so it is NaN unless the question is repeated after a day or more.
    """
    cards: dict[tuple[str, str], tuple[Memory, float | None]] = {}
    chances = []
    for learner_id, question_id, time, correct in answers:
        before, last = cards.get((learner_id, question_id), (None, None))
        days = 0 if time is None or last is None else floor((time - last) / DAY)
        chances.append(memory.recall(before.stability, days) if before and days > 0 else nan)
        after = (
            memory.reviewed(before, max(days, 0), correct, xp=FLOATS)
            if before
            else memory.first(correct, xp=FLOATS)
        )
        cards[learner_id, question_id] = after, last if time is None else time
    return np.array(chances, np.float32)
