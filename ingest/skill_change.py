"""A change to a skill, from a request or a file, and its limits."""

from typing import NotRequired

from typing_extensions import TypedDict

MAX_SKILLS = 20_000
MAX_PREREQUISITES = 32


class SkillChange(TypedDict):
    """What is left out stays as it is."""

    skill: str
    prerequisites: NotRequired[list[str]]
    threshold: NotRequired[float | None]
