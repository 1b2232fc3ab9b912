"""What a course says of a question and of a skill. A catalogue is built from these."""

from typing import NamedTuple

from models.mastery.skill import DEFAULT_RETENTION

Skills = tuple[str, ...]


class StoredQuestion(NamedTuple):
    position: int
    question_id: str
    skills: Skills
    text: str | None
    retired: bool
    void: bool = False
    options: int | None = None
    prior_difficulty: float | None = None

    @property
    def in_use(self) -> bool:
        return not (self.retired or self.void)


class StoredSkill(NamedTuple):
    prerequisites: Skills = ()
    threshold: float | None = None
    emptied: bool = False  # A retagging took its last question since its prerequisites were set.


class Reviewing(NamedTuple):
    retention: float = DEFAULT_RETENTION
    flashcards: bool | None = None  # None leaves it to how each learner studies.


UNSET = StoredSkill()
USUAL_REVIEWING = Reviewing()
