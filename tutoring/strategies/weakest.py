"""`weakest`: from the skills of lowest mastery."""

from models.interface import Question
from models.mastery.attempt import counted_under
from tutoring.reasons import Reason, standing
from tutoring.search import Scored, Search
from tutoring.strategies.rotation import in_rotation
from tutoring.turn import Advice, Recommendation, Turn


def weakest(turn: Turn) -> Search[Advice]:
    """Practised skills, then new ones, and mastered ones only if no other question is left."""
    practised = sorted(
        turn.practised(), key=lambda s: (s.status == "too little evidence", s.mastery, s.skill)
    )
    mastered = [each.skill for each in practised if each.status == "mastered"]
    weak = [each.skill for each in practised if each.status != "mastered"]
    limit = turn.wish.limit

    def reason(skill: str, _: float) -> Reason:
        return standing("weakest", turn.skill(skill))

    def rested(skill: str) -> Search[list[Scored]]:
        return list(filter(turn.is_within_reach, (yield from turn.nearest(skill))))

    def any_of(skill: str) -> Search[list[Scored]]:
        return turn.within_reach(turn.nearest(skill), turn.longest_ago([skill]))

    found = yield from in_rotation(weak, rested, reason, limit)
    if len(found) < limit and len(practised) < len(turn.skills()):
        taken = {each.question for each in found}
        found += [each for each in (yield from _of_new_skills(turn)) if each.question not in taken]
    if not found:
        found = yield from in_rotation(weak, any_of, reason, limit)
    if not found:
        found = yield from in_rotation(mastered, turn.practice, reason, limit)
    return Advice(found[:limit], weak)


def _of_new_skills(turn: Turn) -> Search[list[Recommendation]]:
    """None of them is weaker than another, so the questions nearest the target decide."""
    goal = turn.goal

    def new_skill(question: Question) -> str | None:
        new = (name for name in counted_under(question.skills) if name not in turn.record.practised)
        return next((name for name in new if not goal or name in goal), None)

    found = yield from turn.nearest_in_goal(lambda question: new_skill(question) is not None)
    skills = [str(new_skill(each.question)) for each in found]
    return [
        Recommendation(*each, skill, standing("new_skill", turn.skill(skill)))
        for each, skill in zip(found, skills, strict=True)
    ]
