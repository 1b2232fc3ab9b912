"""`review`: the skills that time has eroded."""

import math
from datetime import UTC, datetime

from app.tutoring.search import Search
from app.tutoring.strategies.reasons import percent
from app.tutoring.strategies.rotation import in_rotation
from app.tutoring.turn import Advice, Ending, Turn
from models.mastery.skill import SkillMastery

# A skill that was never mastered has no due date. It is reviewed once it has fallen this far.
_FALL = 0.1


def review(turn: Turn) -> Search[Advice]:
    """Mastered skills that are due come first, and of either kind the one that fell furthest."""
    practised = turn.practised()
    before = {s.skill: turn.record.skill(s.skill, turn.catalogue).mastery for s in practised}

    def is_eroded(skill: SkillMastery) -> bool:
        if skill.due_at is None:
            return before[skill.skill] - skill.mastery >= _FALL
        return skill.status != "mastered"

    def reason(name: str, _: float) -> str:
        skill = turn.skill(name)
        then, now = percent(before[name]), percent(skill.mastery)
        fell = f"Mastery of {name} fell from {then} to {now} since its last practice."
        if skill.due_at is None:
            return fell
        return f"{fell} It has been due since {datetime.fromtimestamp(skill.due_at, UTC):%Y-%m-%d}."

    eroded = sorted(
        filter(is_eroded, practised),
        key=lambda s: (s.due_at is None, s.mastery - before[s.skill], s.skill),
    )
    names = [each.skill for each in eroded]
    found = yield from in_rotation(names, turn.practice, reason, turn.wish.limit)
    soonest = sorted(practised, key=lambda s: (s.due_at or math.inf, s.skill))
    ending: Ending = "no question left" if eroded else "nothing due"
    return Advice(found, [each.skill for each in soonest], ending)
