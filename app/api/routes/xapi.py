"""The part of xAPI 1.0.3 that a platform needs to send statements."""

import re
from typing import Annotated, Any, cast

import orjson
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.security import HTTPBasic, HTTPBasicCredentials

from app.api import problems
from app.api.bodies import JsonRequest, json_response
from app.api.guard import (
    Bearer,
    Caller,
    CallerDep,
    GuardedRoute,
    Handler,
    ServiceDep,
    authorize,
    grant_of,
)
from app.api.statements import is_uuid, parse_statements
from app.auth.roles import Role
from app.errors import (
    ConflictError,
    MalformedError,
    ServiceError,
    TooLargeError,
    UnauthenticatedError,
)
from app.monitoring import metrics
from ingest.platforms import TooManyPlatformsError

MAX_STATEMENTS = 5000
# Moodle's statements have about 2 kB each.
MAX_BYTES = 12 << 20
_VERSION_HEADER, _VERSION = "X-Experience-API-Version", "1.0.3"
_PATH = "/xapi/statements"


_BASIC = HTTPBasic(
    scheme_name="basic", description="xAPI: a key as the password.", auto_error=False
)


class _XapiRoute(GuardedRoute):
    """Every reply names the version, and asks for Basic auth if it lacks a good key."""

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def handled(request: Request) -> Response:
            try:
                response = await handle(request)
            except ServiceError as error:
                response = problems.refusal(error)
            except HTTPException:  # Basic credentials that cannot be decoded
                response = problems.refusal(_missing_key())
            if response.status_code == 401:
                response.headers["WWW-Authenticate"] = 'Basic realm="ktserve"'
            response.headers[_VERSION_HEADER] = _VERSION
            return response

        return handled


async def _check_key(
    request: Request,
    service: ServiceDep,
    basic: Annotated[HTTPBasicCredentials | None, Depends(_BASIC)],
    bearer: Bearer,
) -> None:
    key = (basic.password or basic.username) if basic else bearer
    if not key and service.settings.auth:
        raise _missing_key()
    await authorize(request, await grant_of(request, key or None), Role.SEND)


def _missing_key() -> UnauthenticatedError:
    detail = "Send a key as the password of Basic auth, with any user name."
    return UnauthenticatedError("missing_key", detail, "Authorization")


router = APIRouter(route_class=_XapiRoute, tags=["xAPI"], dependencies=[Depends(_check_key)])
open_router = APIRouter(include_in_schema=False)

_EXAMPLE = {
    "actor": {"account": {"homePage": "https://lms.example", "name": "l1"}},
    "verb": {"id": "http://adlnet.gov/expapi/verbs/answered"},
    "object": {"id": "https://lms.example/questions/7"},
    "result": {"success": True},
}
_STATEMENT = {"type": "object", "required": ["actor", "verb", "object"]}


def _documented(body: dict[str, Any], *parameters: tuple[str, str, dict[str, Any]]) -> Any:
    version = (_VERSION_HEADER, "header", {"type": "string", "examples": [_VERSION]})
    return {
        "parameters": [
            {"name": name, "in": where, "required": True, "schema": schema}
            for name, where, schema in (version, *parameters)
        ],
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": body, "example": _EXAMPLE}},
        },
    }


@router.post(
    _PATH,
    response_model=list[str],
    openapi_extra=_documented({"oneOf": [_STATEMENT, {"type": "array", "items": _STATEMENT}]}),
)
async def post_statements(request: Request, caller: CallerDep) -> Response:
    """Take one statement or an array, and give their ids. After a 409, the others are stored."""
    body = await _body(request)
    if isinstance(body, list) and len(body) > MAX_STATEMENTS:
        detail = f"An array may hold {MAX_STATEMENTS} statements at most."
        raise MalformedError("too_many_statements", detail, "body")
    return json_response(await _take(caller, body))


@router.put(
    _PATH,
    status_code=204,
    openapi_extra=_documented(
        _STATEMENT, ("statementId", "query", {"type": "string", "format": "uuid"})
    ),
)
async def put_statement(request: Request, caller: CallerDep) -> Response:
    """Take one statement under the given id."""
    body = await _body(request, "statementId")
    statement_id = request.query_params.get("statementId", "")
    if not is_uuid(statement_id):
        raise MalformedError("invalid_field", "statementId must be a UUID.", "statementId")
    if not isinstance(body, dict):
        raise MalformedError("invalid_statement", "PUT takes one statement.", "body")
    if str(body.get("id") or statement_id).lower() != statement_id.lower():
        raise MalformedError("invalid_statement", "id differs from statementId.", "id")
    await _take(caller, body | {"id": statement_id})
    return Response(status_code=204)


@open_router.get(_PATH)
async def refuse_queries() -> Response:
    detail = "This takes statements in and keeps only answers: see /learners/{id}/interactions."
    headers = {"Allow": "POST, PUT", _VERSION_HEADER: _VERSION}
    return problems.respond(405, "method_not_allowed", detail, headers=headers)


@open_router.get("/xapi/about")
async def about() -> Response:
    response = json_response({"version": [_VERSION]})
    response.headers[_VERSION_HEADER] = _VERSION
    return response


async def _body(request: Request, *parameters: str) -> Any:
    if not re.fullmatch(r"1\.0(\.[0-9]+)?", request.headers.get(_VERSION_HEADER, "")):
        detail = f"Send the header {_VERSION_HEADER}: {_VERSION}, or another 1.0 version."
        raise MalformedError("unsupported_version", detail, _VERSION_HEADER)
    for name in request.query_params.keys() - set(parameters):
        field = problems.field_name([name])
        raise MalformedError("invalid_field", f"{field}: There is no such parameter.", field)
    cast(JsonRequest, request).max_bytes = MAX_BYTES
    try:
        # As files are read. Unlike `json`, it refuses what could not be stored as text.
        return orjson.loads(await request.body())
    except TooLargeError as error:
        # Moodle's plugin sends a batch again in halves after a 400, and never after a 413.
        raise MalformedError(error.code, str(error), "body") from None
    except orjson.JSONDecodeError as error:
        raise MalformedError("malformed_json", f"Not JSON: {error}.", "body") from None


async def _take(caller: Caller, body: object) -> list[str]:
    items = body if isinstance(body, list) else [body]
    ids, content, kinds = parse_statements(items, in_array=items is body)
    receipts = []
    if content.answers or content.voided:
        try:
            receipts = await caller.service.dispatcher.record_statements(
                caller.course.ref, content, caller.sender
            )
        except TooManyPlatformsError as error:
            raise MalformedError("invalid_statement", str(error), "actor") from None
    metrics.count_statements(kinds)
    for answer, (status, _) in zip(content.answers, receipts, strict=True):
        if status == "conflict":
            # Open edX takes a 409 to mean that its whole batch is stored, and never sends it again.
            detail = (
                f"The statement {answer.event_id!r} is stored with another learner, question, "
                "result or time. Every statement without such a conflict was taken."
            )
            raise ConflictError("event_conflict", detail, "id")
    return ids
