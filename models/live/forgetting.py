"""The features of a repeat that come from the learner's card for the question."""

import numpy as np

from models.live.table import Rows
from models.live.weights import Floats
from models.mastery.attempt import DAY
from models.mastery.memory import recall

# The seconds after an answer in which nothing is forgotten. The time that a retry itself takes
# would give its result away, and a receipt's time is not exact.
_GRACE = 600
_HOURS_TO_SETTLE = 6
_SUREST = 0.995


def of_cards(cards: Rows, now: Floats, others: Floats) -> Floats:
    """(features, R), at the moments `now`. `others` (4, R) may weigh differently after a night.

    The factors bring each feature to about the same spread, as the weights have one prior.
    """
    days = (now - cards["time"] - _GRACE).clip(0) * (cards["time"] > 0) / DAY
    stability = cards["stability"]
    counts = np.array([cards[name] for name in ("right", "wrong", "lapses")], np.float32)
    facts = np.array(
        [
            np.log(stability) / 2,
            (cards["difficulty"] - 5) / 3,
            2.0 * (cards["results"] & 1) - 1,
            *np.log1p(counts),
        ]
    )
    # Within a sitting, a repeat is another matter than a review. The change is gradual, so that
    # a prediction does not jump as its moment moves on.
    spaced = 1 - np.exp(-24 * days / _HOURS_TO_SETTLE)
    chance = recall(stability, np.maximum(days, 1)).clip(max=_SUREST)
    of_review = [np.ones(len(days)), np.log(chance / (1 - chance)) - 2, np.log1p(days) / 2]
    of_time = [3 * np.log(recall(stability, days)), np.log1p(days * DAY / 300) / 4]
    gated = spaced * np.concatenate([of_review, facts, others])
    return np.concatenate([of_time, facts, gated], dtype=np.float32)
