"""`placement`: the questions that tell most about where a learner stands, until enough is known."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from random import Random

from models.interface import Question
from models.mastery.attempt import counted_under
from models.mastery.skill import STUCK_AFTER
from tutoring.reasons import Reason, percent
from tutoring.search import Scored, Search
from tutoring.strategies.rotation import in_rotation
from tutoring.turn import MAX_IN_PLAY, Advice, Ending, Recommendation, Turn

# An answer tells most at a chance of one half, and 97% of that this far from it.
_SPREAD = 0.08
# The choice is random among this many questions, of those that tell this share of the best's.
_SHORTLIST, _SHARE = 5, 0.85
# However sure it is, it asks this many.
_FEWEST = 5
# It stops this many answers short of stuck, which is room for a run of right ones afterwards.
_MARGIN = 3
# Puts a skill outside the graph on the scale of `Inference.worth`.
_WORTH_ALONE = 0.05


def placement(turn: Turn) -> Search[Advice]:
    wish, inference = turn.wish, turn.inference
    linked, alone = _linked(turn), _alone(turn)
    passed = (n for n in linked if n in turn.record.practised or inference.is_inferred(n))
    in_play = [*passed, *(each.skill for each in turn.practised())]
    if (asked := _asked(turn)) >= wish.length:
        return Advice([], in_play, "length reached")

    worth = inference.worth(linked) | {name: _worth_alone(turn, name) for name in alone}
    unsure = [name for name in worth if asked < _FEWEST or _doubt(turn, name) > wish.precision]
    if asked < _FEWEST or not set(linked).isdisjoint(unsure):
        # A settled skill may still be the best way to settle its neighbours.
        unsure = list(dict.fromkeys([*unsure, *(name for name in linked if name in worth)]))
    dice = Random(turn.seed)
    target = 0.5 + dice.uniform(-_SPREAD, _SPREAD)

    def fits(question: Question) -> bool:
        return all(_room(turn, name) for name in counted_under(question.skills))

    def search(skill: str) -> Search[list[Scored]]:
        limit = max(wish.limit, _SHORTLIST)
        found = yield from turn.nearest(skill, target, limit, new=True, fits=fits)
        enough = _SHARE * max(map(_information, found), default=0)
        dice.shuffle(found)
        return sorted(found, key=lambda each: -min(_information(each), enough))

    def reason(name: str, probability: float) -> Reason:
        return _reason(turn, name, probability)

    # Without the lots, every learner would meet the skills in one order.
    unsure.sort(key=lambda name: -worth[name] * dice.uniform(0.8, 1))
    found = yield from in_rotation(unsure, search, reason, min(wish.limit, wish.length - asked))
    ending: Ending = "no question left"
    if (linked or alone or in_play) and all(_doubt(turn, name) <= wish.precision for name in worth):
        ending = "precision reached"
    elif not all(_room(turn, name) for name in unsure):
        ending = "length reached"
    return Advice(list(_within_room(turn, found)), in_play, ending)


def _linked(turn: Turn) -> list[str]:
    """The skills of the graph that the goal needs. Of thousands, the first that are not passed."""
    needed = filter(turn.size_of, turn.inference.needed(turn.wish.goal))
    return list(islice((name for name in needed if not turn.is_mastered(name)), 2 * MAX_IN_PLAY))


def _alone(turn: Turn) -> list[str]:
    return [name for name in turn.some_skills() if name not in turn.catalogue.graph.numbers]


def _asked(turn: Turn) -> int:
    """The answers of this placement.

    The log does not say which those are. So without `since`, they are the sitting's last answers
    that a placement could have asked, taken as whole placements and the start of this one.
    """
    wish, sitting, graph = turn.wish, turn.sitting, turn.catalogue.graph
    if wish.since is not None:
        return max(turn.record.answers - wish.since, 0)
    needed = graph.beneath(graph.numbered(wish.goal))

    def is_foreign(question_id: str) -> bool:
        skills = turn.catalogue.counted_under(question_id)
        wanted = not wish.goal or any(name in turn.goal for name in skills)
        repeated = sitting.of_question(question_id) > 1
        return repeated or not (wanted or needed[graph.numbered(skills)].any())

    latest = islice(reversed(turn.record.recent), sitting.answers)
    count = next((n for n, name in enumerate(latest) if is_foreign(name)), sitting.answers)
    return count and (count - 1) % wish.length + 1


def _doubt(turn: Turn, name: str) -> float:
    """In the graph, the deviation of knowing the skill. Elsewhere, half of mastery's interval."""
    if name in turn.catalogue.graph.numbers:
        belief = turn.inference.belief(name)
        return math.sqrt(belief * (1 - belief))
    skill = turn.skill(name)
    return (skill.high - skill.low) / 2


def _worth_alone(turn: Turn, name: str) -> float:
    """A larger skill is more of the goal, and each answer on it tells less than the last."""
    size = math.log1p(turn.size_of(name))
    return _WORTH_ALONE * _doubt(turn, name) * size / (1 + turn.skill(name).answers)


def _room(turn: Turn, name: str) -> float:
    """How many more questions a skill may have. They are hard, and must make nobody stuck."""
    spinning = state.spinning if (state := turn.record.state(name)) else 0
    return max(STUCK_AFTER - _MARGIN - int(spinning), 0) if spinning < STUCK_AFTER else math.inf


def _within_room(turn: Turn, found: list[Recommendation]) -> Iterator[Recommendation]:
    taken = Counter[str]()
    for each in found:
        skills = counted_under(each.question.skills)
        if all(taken[name] < _room(turn, name) for name in skills):
            taken.update(skills)
            yield each


def _reason(turn: Turn, name: str, probability: float) -> Reason:
    chance = f"The chance of success is {probability:.0%}."
    if name in turn.catalogue.graph.numbers:
        belief = round(turn.inference.belief(name), 6)
        sentence = f"The answers so far make it {belief:.0%} likely that {name} is known. {chance}"
        values = {"belief": belief, "probability": probability}
        return Reason("frontier", sentence, {"skill": name, **values})
    skill = turn.skill(name)
    interval = f"from {percent(skill.low)} to {percent(skill.high)}"
    sentence = f"Mastery of {name} may be anywhere {interval}. {chance}"
    values = {"low": skill.low, "high": skill.high, "probability": probability}
    return Reason("uncertain", sentence, {"skill": name, **values})


def _information(scored: Scored) -> float:
    return scored.probability * (1 - scored.probability)
