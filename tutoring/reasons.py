"""Why a question was chosen: as a sentence, and as a code and values for an app to word itself."""

from collections.abc import Mapping
from typing import NamedTuple

from models.mastery.skill import SkillMastery
from tutoring.search import NEAR

Values = Mapping[str, str | float]


class Reason(NamedTuple):
    code: str
    sentence: str
    values: Values  # all that the sentence says


def percent(mastery: float) -> str:
    """Rounded down, as on the dashboard, so that 0.797 does not read as the 80% of `mastered`."""
    return f"{int(round(mastery * 100, 4))}%"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def standing(code: str, skill: SkillMastery, opening: str = "", **values: str) -> Reason:
    """A reason that ends with how the learner stands on the question's skill."""
    name, answers = skill.skill, counted(skill.answers, "answer")
    sentence = f"Mastery of {name} is {percent(skill.mastery)}, after {answers}."
    if not skill.answers:
        sentence = f"{name} has not been practised yet."
    elif skill.status == "too little evidence":
        sentence = f"Mastery of {name} is {percent(skill.mastery)}, on too little evidence."
    own = {"mastery": skill.mastery, "answers": skill.answers, "status": skill.status}
    return Reason(code, f"{opening} {sentence}".lstrip(), {"skill": name, **own, **values})


def against_target(probability: float, target: float) -> Reason:
    values = {"probability": probability, "target": target}
    if abs(probability - target) <= NEAR:
        return Reason("near_target", f"Near the target of {target:.0%} success.", values)
    side = "above" if probability > target else "below"
    sentence = f"The chance of success is {probability:.0%}, {side} the target of {target:.0%}."
    return Reason(f"{side}_target", sentence, values)
