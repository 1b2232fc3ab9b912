"""`placement`: the questions that tell most about a goal, until enough is known."""

import math
from random import Random

from models.mastery.skill import SkillMastery
from tutoring.reasons import Reason, percent
from tutoring.search import Scored, Search
from tutoring.strategies.rotation import in_rotation
from tutoring.turn import Advice, Turn

# An answer tells most at a chance of one half, and 97% of that this far from it.
_SPREAD = 0.08
# The choice is random among this many questions, of those that tell this share of the best's.
_SHORTLIST, _SHARE = 5, 0.85


def placement(turn: Turn) -> Search[Advice]:
    wish = turn.wish
    left = wish.length - _answers_on_goal(turn)
    in_play = [each.skill for each in turn.practised()]
    if left <= 0:
        return Advice([], in_play, "length reached")
    dice = Random(turn.seed)
    target = 0.5 + dice.uniform(-_SPREAD, _SPREAD)
    names = turn.some_skills()
    unsure = [each for each in map(turn.skill, names) if _doubt(each) > wish.precision]

    def worth(skill: SkillMastery) -> float:
        """A larger skill is more of the goal, and each answer on it tells less than the last."""
        return _doubt(skill) * math.log1p(turn.size_of(skill.skill)) / (1 + skill.answers)

    def search(skill: str) -> Search[list[Scored]]:
        found = yield from turn.nearest(skill, target, max(wish.limit, _SHORTLIST), new=True)
        enough = _SHARE * max(map(_information, found), default=0)
        dice.shuffle(found)
        return sorted(found, key=lambda each: -min(_information(each), enough))

    def reason(name: str, probability: float) -> Reason:
        skill = turn.skill(name)
        sentence = (
            f"Mastery of {name} may be anywhere from {percent(skill.low)} to "
            f"{percent(skill.high)}. The chance of success is {probability:.0%}."
        )
        values = {"low": skill.low, "high": skill.high, "probability": probability}
        return Reason("uncertain", sentence, {"skill": name, **values})

    # Without the lots, every learner would meet the skills in one order.
    unsure.sort(key=lambda each: -worth(each) * dice.uniform(0.8, 1))
    ordered = [each.skill for each in unsure]
    found = yield from in_rotation(ordered, search, reason, min(wish.limit, left))
    return Advice(
        found, in_play, "no question left" if unsure or not names else "precision reached"
    )


def _answers_on_goal(turn: Turn) -> int:
    goal, record = set(turn.goal), turn.record
    if not goal:
        return record.answers
    by_skill = sum(turn.skill(name).answers for name in goal if name in record.practised)
    tags = (len(goal.intersection(turn.catalogue.skills_of(name))) for name in record.recent)
    counted_again = sum(count - 1 for count in tags if count)
    return min(by_skill - counted_again, record.answers)


def _doubt(skill: SkillMastery) -> float:
    return (skill.high - skill.low) / 2


def _information(scored: Scored) -> float:
    return scored.probability * (1 - scored.probability)
