"""`review`: the skills that are due."""

from datetime import UTC, datetime

from models.mastery.attempt import DAY
from models.mastery.skill import SkillMastery
from tutoring.reasons import Reason, percent
from tutoring.search import Search
from tutoring.strategies.rotation import in_rotation
from tutoring.turn import Advice, Ending, Turn

# A skill that was never mastered has no due date. It comes back once it has been left this long.
_NEGLECTED = 30 * DAY


def review(turn: Turn) -> Search[Advice]:
    """Skills with a due date come first, and of either kind the one that has waited longest."""

    def reason(name: str, _: float) -> Reason:
        skill = turn.skill(name)
        state = "not been practised" if skill.due_at is None else "been due"
        day = f"{datetime.fromtimestamp(_waiting_since(skill), UTC):%Y-%m-%d}"
        return Reason(
            "neglected" if skill.due_at is None else "due",
            f"Mastery of {name} is {percent(skill.mastery)}. It has {state} since {day}.",
            {"skill": name, "mastery": skill.mastery, "since": day},
        )

    now = turn.wish.moment
    practised = sorted(
        turn.practised(), key=lambda s: (s.due_at is None, _waiting_since(s), s.skill)
    )
    due = [s.skill for s in practised if s.is_due(now) or _is_neglected(s, now)]
    found = yield from in_rotation(due, turn.practice, reason, turn.wish.limit)
    ending: Ending = "no question left" if due else "nothing due"
    return Advice(found, [each.skill for each in practised], ending)


def _is_neglected(skill: SkillMastery, now: float) -> bool:
    return skill.due_at is None and _waiting_since(skill) + _NEGLECTED <= now


def _waiting_since(skill: SkillMastery) -> float:
    return (skill.practised_at or 0) if skill.due_at is None else skill.due_at
