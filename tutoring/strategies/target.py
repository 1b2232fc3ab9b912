"""`target`: the questions whose chance of success is nearest the target."""

from itertools import chain

from tutoring.search import TOLERANCE, Scored, Search, lot, together
from tutoring.strategies.reasons import against_target
from tutoring.turn import Advice, Recommendation, Turn

_SKILLS_UNDER_WAY = 2
# They only decide among equals, so a short search of each is enough.
_EFFORT = 48


def target(turn: Turn) -> Search[Advice]:
    """Of equally good questions, those of a skill under way come first: evidence then adds up."""
    wish, under_way = turn.wish, _under_way(turn)
    searches = [turn.nearest(skill, limit=1, effort=_EFFORT) for skill in under_way]
    found = yield from together([*searches, turn.nearest_in_goal()])

    def rank(each: Scored) -> tuple[float, int, float, int]:
        distance = abs(each.probability - wish.target)
        places = (n for n, skill in enumerate(under_way) if skill in each.question.skills)
        tie = lot(str(each.question.id), turn.seed)
        return max(distance, TOLERANCE), next(places, len(under_way)), distance, tie

    once = {each.question: each for each in chain.from_iterable(found)}
    best = sorted(once.values(), key=rank)[: wish.limit] or (yield from turn.longest_ago(turn.goal))
    return Advice(
        [
            Recommendation(*each, None, against_target(each.probability, wish.target))
            for each in best
        ]
    )


def _under_way(turn: Turn) -> list[str]:
    """The skills practised last that are neither mastered nor stuck."""
    goal, found = turn.goal, list[str]()
    for question_id in reversed(turn.record.recent):
        for name in turn.catalogue.skills_of(question_id):
            if name in found or (goal and name not in goal):
                continue
            if not (turn.is_mastered(name) or turn.skill(name).stuck):
                found.append(name)
        if len(found) >= _SKILLS_UNDER_WAY:
            break
    return found[:_SKILLS_UNDER_WAY]
