"""`learn`: toward a goal, prerequisites first, one skill at a time until it is mastered."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile
from typing import NamedTuple

from models.mastery.skill import MIN_EVIDENCE
from tutoring.search import Search
from tutoring.strategies.reasons import standing
from tutoring.turn import MAX_IN_PLAY, Advice, Recommendation, Turn

# A learner who is stuck has so many answers away from the skill, then so many on it, and so on.
BREAK, STINT = 3, 8
# Back on that skill, their questions are easier than the target by this share of the way to 1.
_EASIER = 0.4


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
    resting = [name for name in stuck if _rests(turn, name)]
    in_play = [each.skill for each in open_skills] if turn.wish.goal else stuck
    for name, why in _by_preference(turn, open_skills, stuck, resting):
        target = turn.wish.target
        if name in stuck:
            target += _EASIER * (1 - target)
        if found := (yield from turn.practice(name, target, waiting.union(resting) - {name})):
            reason = f"{why}{standing(turn.skill(name))}"
            return Advice([Recommendation(*each, name, reason) for each in found], in_play)
    goal = turn.goal or turn.skills()
    reached = goal and all(map(turn.is_mastered, goal))
    return Advice([], in_play, "goal mastered" if reached else "no question left")


def _by_preference(
    turn: Turn, open_skills: list[_Open], stuck: list[str], resting: list[str]
) -> Iterator[tuple[str, str]]:
    """Skills to practise, each with the start of its reason."""

    def latest_first(each: _Open) -> tuple[bool, int, int]:
        if each.skill not in turn.record.practised:
            return False, 0, 0
        skill = turn.skill(each.skill)
        return skill.stuck, -skill.last_answer, -skill.answers

    def why(each: _Open) -> str:
        if each.skill in stuck:
            return f"Stuck on {each.skill}. "
        away = f"A break from {resting[0]}, where the learner is stuck. " if resting else ""
        return away + (f"{each.needed_by} needs {each.skill}. " if each.needed_by else "")

    ready = sorted((each for each in open_skills if each.ready), key=latest_first)
    yield from ((each.skill, why(each)) for each in ready if each.skill not in resting)
    for name in resting:
        below = (s for s in turn.catalogue.prerequisites(name) if turn.size_of(s))
        # By name, since their order by mastery would change with each answer.
        for skill in (s for s in below if s not in resting):
            yield skill, f"Stuck on {name}, which needs {skill}. "
    if resting:
        later = (each for each in open_skills if not each.ready and each.skill not in resting)
        yield from ((each.skill, why(each)) for each in later)
    yield from ((name, f"Stuck on {name}. ") for name in resting)


def _rests(turn: Turn, skill: str) -> bool:
    """Whether a skill on which the learner is stuck has had its stint, and not yet its break."""
    since = turn.record.answers - turn.skill(skill).last_answer
    if since:
        return since < BREAK
    tags = map(turn.catalogue.counted_under, reversed(turn.record.recent))
    return len(list(takewhile(lambda own: skill in own, tags))) >= STINT


def _can_advance(turn: Turn, skill: str) -> bool:
    """Where the request leaves too few of its questions for mastery, each is worth asking once."""
    size, needed = turn.size_of(skill), min(turn.catalogue.size_of(skill), MIN_EVIDENCE)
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
    unvisited = [iter(roots)]
    while unvisited:
        if (name := next(unvisited[-1], None)) is None:
            unvisited.pop()
            if path:
                name = path.pop()
                ready = not any(holds_up[each] for each in turn.catalogue.prerequisites(name))
                can_advance = _can_advance(turn, name)
                holds_up[name] = can_advance or not ready
                if can_advance:
                    yield _Open(name, path[-1] if path else None, ready)
        elif name not in holds_up:
            holds_up[name] = False
            if not turn.is_mastered(name):
                path.append(name)
                unvisited.append(iter(turn.catalogue.prerequisites(name)))
