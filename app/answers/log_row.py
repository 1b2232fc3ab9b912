"""An answer as a row of the log, and that row as a model's input."""

from typing import NamedTuple

from app.answers import tags
from app.answers.answer import Answer, Digest
from app.answers.clock import to_seconds
from app.answers.head import Position
from models.interface import Interaction


class LogRow(NamedTuple):
    """The columns of a new row of the table `interactions`."""

    course: int
    learner: int
    order_key: int
    arrival: int
    received_at: int
    event_id: str
    question_id: str
    skills: str
    correct: bool
    answered_at: int | None
    metadata: str | None
    digest: int
    extras_digest: int | None
    score: float | None
    duration_seconds: float | None
    hints: int | None
    imports: str | None
    void: bool | None = None

    def position(self) -> Position:
        return Position(self.order_key, self.arrival, self.received_at)

    def interaction(self) -> Interaction:
        extras = (self.score, self.duration_seconds, self.hints)
        return as_interaction(
            self.question_id, self.skills, self.correct, self.answered_at, *extras, self.received_at
        )


def log_row(
    answer: Answer, digest: Digest, course: int, learner: int, position: Position, skills: str
) -> LogRow:
    """`skills` are the question's tags in the catalogue, as they are stored."""
    # In the order of the fields, as naming them would take three times as long.
    return LogRow(
        course,
        learner,
        *position,
        answer.event_id,
        answer.question_id,
        answer.frozen_skills or skills,
        answer.correct,
        answer.answered_at,
        answer.metadata,
        *digest,
        answer.score,
        answer.duration_seconds,
        answer.hints,
        answer.imports,
    )


def as_interaction(
    question_id: str,
    skills: str,
    correct: bool,
    answered_at: int | None,
    score: float | None,
    duration_seconds: float | None,
    hints: int | None,
    received_at: int,
) -> Interaction:
    """The parameters are named after the columns that a replay reads."""
    time, skill_names = to_seconds(answered_at), tags.decode(skills)
    return Interaction(
        question_id, skill_names, correct, time, score, duration_seconds, hints, received_at / 1e6
    )
