"""`learn`: toward a goal, prerequisites first, one skill at a time until it is mastered."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from models.interface import Question
from models.mastery.evidence import chance_if_known
from models.mastery.skill import SkillMastery, terms_of
from tutoring.reasons import Reason, standing
from tutoring.search import Search, lot
from tutoring.turn import MAX_IN_PLAY, Advice, Recommendation, Turn

# A learner who is stuck on a skill leaves it for another sitting after this many answers.
MAX_STINT = 30
# Their questions on it are easier than the target by this share of the way to 1.
_EASIER = 0.4
# For so many answers after leaving it, the reason says that this is a break.
_BREAK = 5
# A right answer to a harder question shows more. This share of the target makes 0.7 about even.
_HARDER = 0.7
# A class spreads over the first skills that have this many questions between them.
_OPENING_QUESTIONS = 12


class _Open(NamedTuple):
    """A skill that is not mastered, and that the goal needs."""

    skill: str
    needed_by: str | None  # None for a skill of the goal
    ready: bool  # whether none of its prerequisites is open


def learn(turn: Turn) -> Search[Advice]:
    open_skills = list(islice(_open_skills(turn), MAX_IN_PLAY))
    waiting = {each.skill for each in open_skills if not each.ready}
    practised = turn.record.practised
    stuck = [s.skill for s in open_skills if s.skill in practised and turn.skill(s.skill).stuck]
    in_play = [each.skill for each in open_skills] if turn.wish.goal else stuck
    if probed := turn.inference.probe(_to_probe(turn, waiting)):
        found = yield from turn.nearest(probed, _HARDER * turn.wish.target, new=True)
        if found and turn.is_within_reach(found[0]):
            opening = f"A learner who knows {probed} can pass over what it needs."
            reason = standing("probe", turn.skill(probed), opening)
            return Advice([Recommendation(*each, probed, reason) for each in found], in_play)
    for each, fits in _by_preference(turn, open_skills, stuck):
        name, target, avoid = each.skill, turn.wish.target, waiting - {each.skill}
        if name in stuck:
            target += _EASIER * (1 - target)
        elif turn.goal and name not in turn.goal and _is_worth_checking(turn, name):
            target *= _HARDER
        if found := (yield from turn.practice(name, target, avoid, fits)):
            reason = _reason(turn, each, stuck)
            chosen = [Recommendation(*scored, name, reason) for scored in found]
            return Advice(chosen, in_play, avoid=avoid.union(stuck) - {name})
    goal = turn.goal or turn.skills()
    reached = goal and all(map(turn.is_passed, goal))
    return Advice([], in_play, "goal mastered" if reached else "no question left")


def _to_probe(turn: Turn, waiting: Iterable[str]) -> list[str]:
    """One wrong answer ends it. Right ones after that could show only that the probes taught it."""
    skills = turn.record.skills(waiting, turn.catalogue)
    return [each.skill for each in skills if each.right == each.answers and _may_be_known(each)]


def _may_be_known(skill: SkillMastery) -> bool:
    """By its interval, so the course's calibration says whether learners know things unseen."""
    return skill.high >= chance_if_known(skill.threshold)


def _is_worth_checking(turn: Turn, skill: str) -> bool:
    state = turn.record.state(skill)
    return (state is None or state.streak > 0) and _may_be_known(turn.skill(skill))


def _by_preference(
    turn: Turn, open_skills: list[_Open], stuck: list[str]
) -> Iterator[tuple[_Open, Callable[[Question], bool]]]:
    """Skills to practise, each with a test of the questions to take from it."""
    set_aside, asked_in_sitting = set(stuck), turn.sitting.of_question

    def is_a_break(question: Question) -> bool:
        return set_aside.isdisjoint(question.skills)

    def is_fresh(question: Question) -> bool:
        return set_aside.isdisjoint(question.skills) and not asked_in_sitting(str(question.id))

    ready = _in_order(turn, [s for s in open_skills if s.ready and s.skill not in set_aside])
    yield from ((each, is_fresh) for each in ready)
    yield from ((each, is_a_break) for each in ready)
    worn_out = {name for name in stuck if turn.sitting.of_skill(name) >= MAX_STINT}
    for each in open_skills:
        if each.skill in set_aside and each.skill not in worn_out:
            yield each, lambda question: worn_out.isdisjoint(question.skills)
    if worn_out:
        turn.limits.withheld_until_later = True
    else:
        # A prerequisite that has only run out of questions does not hold the learner up.
        later = [each for each in open_skills if not each.ready and each.skill not in set_aside]
        yield from ((each, is_a_break) for each in later)


def _in_order(turn: Turn, ready: list[_Open]) -> list[_Open]:
    """The skill practised last comes first, and new ones in their own order but for the first."""
    practised = turn.record.practised

    def latest_first(each: _Open) -> tuple[int, int]:
        skill = turn.skill(each.skill)
        return -skill.last_answer, -skill.answers

    new = [each for each in ready if each.skill not in practised]
    first, questions = 0, 0
    while first < len(new) and questions < _OPENING_QUESTIONS:
        first, questions = first + 1, questions + turn.size_of(new[first].skill)
    new[:first] = sorted(new[:first], key=lambda each: lot(each.skill, turn.seed))
    return sorted((each for each in ready if each.skill in practised), key=latest_first) + new


def _reason(turn: Turn, chosen: _Open, stuck: list[str]) -> Reason:
    name, needed_by, ready = chosen
    skill = turn.skill(name)
    if name in stuck:
        return standing("stuck", skill, f"Stuck on {name}.")
    for left in stuck:
        if turn.record.answers - turn.skill(left).last_answer < _BREAK:
            opening = f"A break from {left}, where the learner is stuck."
            return standing("break", skill, opening, stuck_on=left)
    if not ready:
        return standing("moving_on", skill, f"What {name} needs has no question to ask just now.")
    if needed_by:
        return standing("prerequisite", skill, f"{needed_by} needs {name}.", needed_by=needed_by)
    return standing("goal", skill)


def _can_advance(turn: Turn, skill: str) -> bool:
    """Where the request leaves too few of its questions for mastery, each is worth asking once."""
    size, needed = turn.size_of(skill), terms_of(None, turn.catalogue.size_of(skill)).breadth
    return size > 0 and (size >= needed or turn.has_new_candidate(skill))


def _open_skills(turn: Turn) -> Iterator[_Open]:
    """Each after its prerequisites. Those of a mastered skill are not needed for its sake.

    A skill that no question can advance only passes its prerequisites on.
    """
    roots: Iterable[str] = turn.wish.goal
    if not roots:
        # The skills of the last answer first, lest they lie beyond the limit.
        latest = chain.from_iterable(map(turn.catalogue.counted_under, turn.record.recent[-1:]))
        roots = chain(latest, turn.skills())
    holds_up: dict[str, bool] = {}
    path: list[str] = []
    unvisited, jumped = [iter(roots)], False
    while unvisited:
        if (name := next(unvisited[-1], None)) is None:
            unvisited.pop()
            if path:
                name = path.pop()
                ready = not any(map(holds_up.get, turn.catalogue.prerequisites(name)))
                can_advance = _can_advance(turn, name)
                holds_up[name] = can_advance or not ready
                if can_advance:
                    yield _Open(name, path[-1] if path else None, ready)
        elif name not in holds_up:
            holds_up[name] = False
            if not turn.is_passed(name):
                path.append(name)
                below = iter(turn.catalogue.prerequisites(name))
                if len(path) == MAX_IN_PLAY and not jumped:
                    # Going straight to the bottom saves walking down a chain of thousands.
                    below, jumped = filter(turn.size_of, turn.inference.needed([name])), True
                unvisited.append(below)
