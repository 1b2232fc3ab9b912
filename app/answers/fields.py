"""The kinds of value that requests are made of."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BeforeValidator,
    Field,
    StringConstraints,
    WithJsonSchema,
)
from pydantic_core import PydanticCustomError

from app.answers import tags
from ingest.limits import EARLIEST_TIME, MAX_SKILLS_PER_QUESTION, MAX_TEXT_LENGTH
from models.spelling import MAX_ID_LENGTH, canonical, canonical_learner, is_plain

# PostgreSQL cannot store this one character.
NO_NUL = r"^[^\x00]*$"
_LATEST_TIME = datetime(9999, 1, 1, tzinfo=UTC)


def _id(value: object) -> object:
    if isinstance(value, str):
        return canonical(value)
    return str(value) if type(value) is int else value


def _ids(values: list[str]) -> list[str]:
    return values if is_plain("".join(values)) else list(map(canonical, values))


def _learner_id(value: object) -> object:
    return canonical_learner(value) if isinstance(value, str) else _id(value)


def _written_out(value: object) -> object:
    # A bare number could be seconds or milliseconds.
    if not isinstance(value, str) or value[4:5] != "-":
        raise PydanticCustomError("time_type", "Give a time like 2026-09-01T08:30:00Z")
    return value


def _in_range(moment: datetime) -> datetime:
    if not EARLIEST_TIME <= moment < _LATEST_TIME:
        raise PydanticCustomError("time_range", "The time must lie between 1970 and 9998")
    return moment


_Name = Annotated[str, StringConstraints(min_length=1, max_length=MAX_ID_LENGTH, pattern=NO_NUL)]
# In a path or a query, where everything is text.
TextId = Annotated[_Name, BeforeValidator(_id)]
TextIds = Annotated[list[_Name], BeforeValidator(_ids)]
TextLearnerId = Annotated[_Name, BeforeValidator(_learner_id)]
_TEXT_OR_INTEGER = WithJsonSchema(
    {"type": ["string", "integer"], "minLength": 1, "maxLength": MAX_ID_LENGTH}, mode="validation"
)
Id = Annotated[TextId, _TEXT_OR_INTEGER]
IdOfLearner = Annotated[TextLearnerId, _TEXT_OR_INTEGER]
# What people call a course or a key.
Label = Annotated[str, StringConstraints(max_length=MAX_ID_LENGTH, pattern=NO_NUL)]
LearnerName = Annotated[str | None, Field(description="The learner's.", examples=["José Díaz"])]
Search = Annotated[
    TextId | None,
    Field(description="Only learners with each word in their name or id, in any case and accents."),
]
Text = Annotated[str, StringConstraints(max_length=MAX_TEXT_LENGTH, pattern=NO_NUL)]
SkillList = Annotated[
    list[Id], Field(max_length=MAX_SKILLS_PER_QUESTION, fail_fast=True), AfterValidator(tags.tidy)
]
Time = Annotated[AwareDatetime, BeforeValidator(_written_out), AfterValidator(_in_range)]


def _now_or_written_out(value: object) -> object:
    return datetime.now(UTC) if value == "now" else _written_out(value)


# The time for which a prediction is made.
At = Annotated[
    Annotated[
        AwareDatetime,
        BeforeValidator(_now_or_written_out),
        AfterValidator(_in_range),
        WithJsonSchema({"anyOf": [{"const": "now"}, {"type": "string", "format": "date-time"}]}),
    ]
    | None,
    Field(description="A later time, or `now`. Left out: straight after the last answer."),
]


def seconds(moment: datetime | None) -> float | None:
    """The time as models take it."""
    return moment.timestamp() if moment else None
