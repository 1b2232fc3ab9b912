"""`target`: the questions whose chance of success is nearest the target."""

from itertools import chain

from tutoring.reasons import against_target
from tutoring.search import Scored, Search, lot, together
from tutoring.turn import Advice, Recommendation, Turn

_SKILLS_UNDER_WAY = 2
# They only decide among equals, so a short search of each is enough.
_EFFORT = 48


def target(turn: Turn) -> Search[Advice]:
    best = yield from turn.within_reach(_nearest(turn), turn.longest_ago(turn.goal))
    aim = turn.wish.target
    return Advice([Recommendation(*e, None, against_target(e.probability, aim)) for e in best])


def _nearest(turn: Turn) -> Search[list[Scored]]:
    """Of equally good questions, those of a skill under way are taken: evidence then adds up."""
    under_way = _under_way(turn)
    searches = [turn.nearest(skill, limit=1, effort=_EFFORT) for skill in under_way]
    found = yield from together([*searches, turn.nearest_in_goal()])

    def distance(each: Scored) -> float:
        return abs(each.probability - turn.wish.target)

    def rank(each: Scored) -> tuple[float, int, int]:
        places = (n for n, skill in enumerate(under_way) if skill in each.question.skills)
        tie = lot(str(each.question.id), turn.seed)
        return max(distance(each), turn.near), next(places, len(under_way)), tie

    once = {each.question: each for each in chain.from_iterable(found)}
    return sorted(sorted(once.values(), key=rank)[: turn.wish.limit], key=distance)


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
