"""Errors become RFC 9457 problem documents here, and nowhere else."""

import json
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from app.answers.fields import NO_NUL
from app.errors import InvalidError, ServiceError

MEDIA_TYPE = "application/problem+json"

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
_MAX_FIELD_LENGTH = 200


class Problem(BaseModel):
    type: str = "about:blank"
    title: str = Field(examples=["Unprocessable Entity"])
    status: int = Field(examples=[422])
    code: str = Field(description="Stable, for programs.", examples=["invalid_field"])
    detail: str = Field(examples=["[3].correct: Field required."])
    field: str | None = Field(description="The input at fault.", examples=["[3].correct"])


def field_name(location: Iterable[str | int]) -> str:
    """A name like `[3].skills[0]`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
    return "".join(steps).removeprefix(".")[:_MAX_FIELD_LENGTH] or "body"


def invalid(fault: Mapping[str, Any], location: Iterable[str | int]) -> InvalidError:
    """One of pydantic's faults, as ours."""
    field = field_name(location)
    cause = fault["msg"].removeprefix("Value error, ")
    if fault.get("ctx", {}).get("pattern") == NO_NUL:
        cause = "Text cannot hold the NUL character"
    return InvalidError("invalid_field", f"{field}: {cause}.", field)


def respond(
    status: int,
    code: str,
    detail: str,
    field: str | None = None,
    headers: Mapping[str, str] | None = None,
) -> Response:
    title = HTTPStatus(status).phrase
    problem = Problem(title=title, status=status, code=code, detail=detail, field=field)
    body = json.dumps(problem.model_dump())
    return Response(body, status, headers or _HEADERS.get(status), MEDIA_TYPE)


def refusal(error: ServiceError) -> Response:
    return respond(error.status, error.code, str(error), error.field)


async def _from_service(_: Request, error: ServiceError) -> Response:
    return refusal(error)


async def _from_validation(_: Request, error: RequestValidationError) -> Response:
    fault = error.errors()[0]
    return refusal(invalid(fault, fault["loc"][1:]))


async def _from_framework(_: Request, error: HTTPException) -> Response:
    if isinstance(error.__cause__, ServiceError):  # raised while FastAPI read the body
        return refusal(error.__cause__)
    code = HTTPStatus(error.status_code).name.lower()
    return respond(error.status_code, code, f"{error.detail}.", headers=error.headers)


def crash() -> Response:
    return respond(500, "internal_error", "The service failed. Its log says where.")


async def _from_crash(_: Request, __: Exception) -> Response:
    """The error is raised again afterwards, and `Edge` logs it."""
    return crash()


HANDLERS: dict[Any, Any] = {
    Exception: _from_crash,
    ServiceError: _from_service,
    RequestValidationError: _from_validation,
    HTTPException: _from_framework,
}
