"""What a skill's own answers say on whether it is known, as a log likelihood ratio.

Mastery starts from the learner's level on other skills. This does not, so the evidence of several
skills can be combined without counting an answer twice.
"""

import math

from models.mastery.belief import Observation

# How far from the threshold's logit a learner is who knows the skill, and one who does not. At a
# threshold of 0.8 their chances on a typical question are 0.89 and 0.4.
_KNOWN, _UNKNOWN = 0.7, -1.8
# Learners learn and forget, so a few answers can always overturn the earlier ones.
LEAST, MOST = -4.0, 5.0
_REPEAT = 0.5


def evidence_after(before: float, seen: Observation, bar: float) -> float:
    """`bar` is the logit of the skill's threshold."""
    if not seen.counts:
        return before
    odds, guess, credit = math.exp(bar + seen.typical - seen.difficulty), seen.guess, seen.credit
    wrong_if_known = (1 - guess) / (1 + odds * _ODDS_IF_KNOWN)
    wrong_if_not = (1 - guess) / (1 + odds * _ODDS_IF_NOT)
    ratio = credit * math.log((1 - wrong_if_known) / (1 - wrong_if_not))
    ratio += (1 - credit) * math.log(wrong_if_known / wrong_if_not)
    return min(max(before + (ratio if seen.new else _REPEAT * ratio), LEAST), MOST)


_ODDS_IF_KNOWN, _ODDS_IF_NOT = math.exp(_KNOWN), math.exp(_UNKNOWN)
