"""Phrases that several strategies' reasons share."""

from models.mastery.skill import SkillMastery

_NEAR = 0.05


def percent(mastery: float) -> str:
    """Rounded down, as on the dashboard, so that 0.797 does not read as the 80% of `mastered`."""
    return f"{int(round(mastery * 100, 4))}%"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def standing(skill: SkillMastery) -> str:
    if not skill.answers:
        return f"{skill.skill} has not been practised yet."
    basis = f"after {counted(skill.answers, 'answer')}"
    if skill.status == "too little evidence":
        basis = "on too little evidence"
    return f"Mastery of {skill.skill} is {percent(skill.mastery)}, {basis}."


def against_target(probability: float, target: float) -> str:
    if abs(probability - target) <= _NEAR:
        return f"Near the target of {target:.0%} success."
    side = "above" if probability > target else "below"
    return f"The chance of success is {probability:.0%}, {side} the target of {target:.0%}."
