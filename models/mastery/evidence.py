"""What a skill's own answers say on whether it is known, as a log likelihood ratio.

Mastery starts from the learner's level on other skills. This does not, so the evidence of several
skills can be combined without counting an answer twice.
"""

import math

from models.mastery.belief import Observation

# The odds of a learner who knows the skill, and of one who does not, over the threshold's. At a
# threshold of 0.8 their chances on a typical question are 0.89 and 0.4.
_KNOWN, _UNKNOWN = math.exp(0.7), math.exp(-1.8)
# Learners learn and forget, so a few answers can always overturn the earlier ones.
LEAST, MOST = -4.0, 5.0
_REPEAT = 0.5


def chance_if_known(threshold: float) -> float:
    """On a typical question of a skill with that threshold."""
    return threshold * _KNOWN / (threshold * _KNOWN + 1 - threshold)


def evidence_after(before: float, seen: Observation, bar: float) -> float:
    """`bar` is the logit of the skill's threshold."""
    if not seen.counts:
        return before
    odds, credit = math.exp(bar + seen.typical - seen.difficulty), seen.credit
    known, unknown = odds * _KNOWN, odds * _UNKNOWN
    # The chance of a wrong answer is (1 - guess) / (1 + odds), and of a right one the rest.
    ratio = (1 + unknown) / (1 + known)
    if credit:
        ratio *= ((known + seen.guess) / (unknown + seen.guess)) ** credit
    after = before + math.log(ratio) * (1 if seen.new else _REPEAT)
    return LEAST if after < LEAST else MOST if after > MOST else after
