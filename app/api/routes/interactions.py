"""Answers come in."""

from typing import Literal

from fastapi import Request, Response
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
)

from app.answers.admission import Receipt, Submission
from app.answers.answer import Answer
from app.answers.fields import Id, IdOfLearner
from app.api import own_answers, problems
from app.api.answers import parse_answer
from app.api.bodies import json_response
from app.api.fast_path import FastRoute
from app.api.guard import Caller, CallerDep, course_router, open_to_tokens
from app.api.queries import QueryReader
from app.auth.roles import Role
from app.errors import ConflictError, InvalidError, ServiceError

MAX_ANSWERS = 1000

_PATH, _BATCH, _ROLE = "/interactions", "/interactions/batch", Role.SEND

router = course_router(_ROLE, "answers")


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    partial: bool = Field(False, description="Keep the good items of an array.")


class Rejection(BaseModel):
    code: str
    detail: str
    field: str | None


class Acknowledgement(BaseModel):
    event_id: str | None = Field(examples=["attempt-8841"])
    learner_id: str | None = Field(examples=["l1"])
    status: Literal["recorded", "duplicate", "rejected"]
    interactions: int | None = Field(description="The learner's count so far.", examples=[12])
    error: Rejection | None = Field(None, description="Only if rejected.", examples=[None])


_options = QueryReader(Options)
_IDS: dict[str, TypeAdapter[str]] = {
    "event_id": TypeAdapter(Id),
    "learner_id": TypeAdapter(IdOfLearner),
}
_ONE = {"learner_id": "l1", "question_id": "q7", "correct": True}
_FULL = {
    **_ONE,
    "event_id": "attempt-8841",
    "timestamp": "2026-09-01T08:30:00Z",
    "skills": ["Fractions"],
    "metadata": {"hints": 1},
}
_SCHEMA = {"$ref": "#/components/schemas/Interaction"}
_ARRAY = {"type": "array", "items": _SCHEMA, "maxItems": MAX_ANSWERS}
_MANY = {"an array": {"value": [_ONE, {**_ONE, "question_id": "q8", "correct": False}]}}


def _taking(schema: object, examples: object) -> dict[str, object]:
    """The routes read their own bodies, since one bad item need not fail the others."""
    content = {"application/json": {"schema": schema, "examples": examples}}
    body = {"required": True, "content": content}
    return {"parameters": _options.documented(), "requestBody": body}


@router.post(
    _PATH,
    response_model=Acknowledgement | list[Acknowledgement],
    openapi_extra=_taking(
        {"oneOf": [_SCHEMA, _ARRAY]},
        {"one answer": {"value": _ONE}, "with every field": {"value": _FULL}, **_MANY},
    ),
)
@open_to_tokens
async def record_answers(request: Request, caller: CallerDep) -> Response:
    """Record one answer, or an array of them, all or nothing. A 200 means that they are on disk."""
    return await _record(caller, _is_partial(request), await request.json())


@router.post(_BATCH, response_model=list[Acknowledgement], openapi_extra=_taking(_ARRAY, _MANY))
@open_to_tokens
async def record_batch(request: Request, caller: CallerDep) -> Response:
    """As `POST /interactions` with an array. Generated clients type this reply as an array."""
    partial, body = _is_partial(request), await request.json()
    if not isinstance(body, list):
        raise InvalidError("invalid_field", "body: This route takes an array of answers.", "body")
    return await _record(caller, partial, body)


FAST = (
    FastRoute("POST", _PATH, _ROLE, record_answers),
    FastRoute("POST", _BATCH, _ROLE, record_batch),
)


def _is_partial(request: Request) -> bool:
    return bool(request.scope["query_string"]) and _options(request).partial


async def _record(caller: Caller, partial: bool, body: object) -> Response:
    record, course = caller.service.dispatcher.record, caller.course.ref
    if not isinstance(body, list):
        one = _parse(body, (), partial)
        if caller.grant.learner_ids:
            (one,) = await own_answers.checked(caller, [one], [()], partial)
        if not isinstance(one, Answer):
            return json_response(_reject(body, one))
        (receipt,) = await record(course, Submission([one], partial), caller.sender)
        return json_response(acknowledge(one, receipt, (), partial))

    if len(body) > MAX_ANSWERS:
        detail = f"An array may hold {MAX_ANSWERS} answers at most; this one has {len(body)}."
        raise InvalidError("too_many_answers", detail, "body")
    parsed = [_parse(item, (index,), partial) for index, item in enumerate(body)]
    if caller.grant.learner_ids:
        parsed = await own_answers.checked(caller, parsed, zip(range(len(body))), partial)
    sent = Submission([answer for answer in parsed if isinstance(answer, Answer)], partial)
    receipts = iter(await record(course, sent, caller.sender) if sent.answers else ())
    return json_response(
        [
            acknowledge(answer, next(receipts), (index,), partial)
            if isinstance(answer, Answer)
            else _reject(body[index], answer)
            for index, answer in enumerate(parsed)
        ]
    )


def _parse(item: object, place: tuple[int, ...], partial: bool) -> Answer | ServiceError:
    try:
        return parse_answer(item)
    except ValidationError as error:
        fault = error.errors()[0]
        refusal = problems.invalid(fault, (*place, *fault["loc"]))
        if partial:
            return refusal
        raise refusal from None


def acknowledge(
    answer: Answer, receipt: Receipt, place: tuple[int | str, ...], partial: bool
) -> dict[str, object]:
    status, interactions = receipt
    if status == "conflict":
        field = problems.field_name((*place, "event_id"))
        detail = f"{field}: This learner has another answer under the same event id."
        refusal = ConflictError("event_conflict", detail, field)
        if partial:
            return _reject(answer._asdict(), refusal)
        raise refusal
    return {
        "event_id": answer.event_id,
        "learner_id": answer.learner_id,
        "status": status,
        "interactions": interactions,
    }


def _reject(item: object, refusal: ServiceError) -> dict[str, object]:
    return {
        "event_id": _id_in(item, "event_id"),
        "learner_id": _id_in(item, "learner_id"),
        "status": "rejected",
        "interactions": None,
        "error": {"code": refusal.code, "detail": str(refusal), "field": refusal.field},
    }


def _id_in(item: object, name: str) -> str | None:
    try:
        return _IDS[name].validate_python(item.get(name)) if isinstance(item, dict) else None
    except ValidationError:
        return None
