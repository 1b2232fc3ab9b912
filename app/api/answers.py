"""An answer as clients send it."""

import json
from datetime import UTC, datetime
from typing import Annotated, Any, NotRequired

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StrictBool,
    TypeAdapter,
    ValidationError,
    with_config,
)
from pydantic_core import InitErrorDetails
from typing_extensions import TypedDict

from app.answers import tags
from app.answers.answer import Answer, made_up_id, respelt
from app.answers.clock import to_micros
from app.answers.fields import Id, IdOfLearner, SkillList, Time
from ingest.limits import MAX_DURATION_SECONDS, MAX_METADATA_BYTES, MAX_TIME_AHEAD


def _one_or_zero(value: object) -> object:
    return bool(value) if type(value) is int and value in (0, 1) else value


def not_ahead(moment: datetime) -> datetime:
    if moment > datetime.now(UTC) + MAX_TIME_AHEAD:
        hours = MAX_TIME_AHEAD.total_seconds() / 3600
        raise ValueError(f"The time lies more than {hours:.0f} hours ahead")
    return moment


def _stored_form(metadata: dict[str, JsonValue]) -> str | None:
    text = json.dumps(
        metadata, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False
    )
    if len(text.encode()) > MAX_METADATA_BYTES:
        raise ValueError(f"Metadata may take {MAX_METADATA_BYTES} bytes as JSON at most")
    return text if metadata else None


Correct = Annotated[StrictBool, BeforeValidator(_one_or_zero)]
Score = Annotated[float, Field(strict=True, ge=0, le=1, description="A share of full marks.")]
Duration = Annotated[float, Field(strict=True, ge=0, le=MAX_DURATION_SECONDS, allow_inf_nan=False)]
Hints = Annotated[int, Field(strict=True, ge=0, lt=2**31)]


def result_of(correct: bool | None, score: float | None) -> bool:
    """Without `correct`, only full marks are right."""
    if correct is not None:
        return correct
    if score is None:
        missing: InitErrorDetails = {"type": "missing", "loc": ("correct",), "input": None}
        raise ValidationError.from_exception_data(SCHEMA_NAME, [missing])
    return score == 1


# Generated clients know `SentAnswer` by this name.
SCHEMA_NAME = "Interaction"


# What `result_of` requires, for the OpenAPI document.
HAS_A_RESULT: dict[str, Any] = {
    "anyOf": [
        {"required": ["correct"], "properties": {"correct": {"type": "boolean"}}},
        {"required": ["score"], "properties": {"score": {"type": "number"}}},
    ]
}


@with_config(ConfigDict(extra="forbid", title=SCHEMA_NAME, json_schema_extra=HAS_A_RESULT))
class SentAnswer(TypedDict):
    """One answer. The same `event_id` for the same learner counts once.

    With a `score`, `correct` may be left out, and then means full marks.
    """

    learner_id: IdOfLearner
    question_id: Id
    correct: NotRequired[Correct | None]
    score: NotRequired[Score | None]
    duration_seconds: NotRequired[Duration | None]
    hints: NotRequired[Hints | None]
    event_id: NotRequired[Id | None]
    timestamp: NotRequired[Annotated[Time, AfterValidator(not_ahead)] | None]
    skills: NotRequired[SkillList | None]
    metadata: NotRequired[Annotated[dict[str, JsonValue], AfterValidator(_stored_form)] | None]


_validated = TypeAdapter(SentAnswer).validator.validate_python


def parse_answer(item: Any) -> Answer:
    """Raises pydantic's `ValidationError`. An answer without an event id is given a new one."""
    sent = _validated(item)
    del sent["learner_id"], sent["question_id"]
    moment = sent.pop("timestamp", None)
    # From the item itself, since `respelt` keeps a note of the spelling that was sent.
    answer = Answer(
        str(item["learner_id"]),
        str(item["event_id"]) if sent.pop("event_id", None) else made_up_id(),
        str(item["question_id"]),
        result_of(sent.pop("correct", None), sent.get("score")),
        None if moment is None else to_micros(moment),
        tags.tidy(map(str, item["skills"])) if sent.pop("skills", None) else (),
        **sent,  # The other fields have the same names and values in both.
    )
    return respelt(answer)
