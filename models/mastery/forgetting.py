"""What time takes from the logit of a skill's mastery: a power law, slower after spaced success."""

import math

DAY = 86_400.0
# After a right answer, nothing fades for this long.
GRACE = DAY
_RATE = 0.4
_SCALE = 5 * DAY
_SPACING = 0.25
_LATEST_DUE = 100 * 365 * DAY


def loss(elapsed: float, held: float) -> float:
    """`held` is for how long the learner had been answering the skill without a mistake."""
    return _RATE * math.log1p(max(elapsed, 0) / (_SCALE + _SPACING * held))


def time_to_lose(margin: float, held: float) -> float:
    """The inverse of `loss`."""
    return min(math.expm1(margin / _RATE) * (_SCALE + _SPACING * held), _LATEST_DUE)
