"""Paths and query strings, where FastAPI would be too slow or too lenient."""

from typing import Any, Generic, TypeVar
from urllib.parse import parse_qsl, unquote_plus

from fastapi import Request
from pydantic import BaseModel, TypeAdapter, ValidationError

from app.answers.fields import TextId, TextLearnerId
from app.api import problems
from app.errors import InvalidError
from app.storage.connection.course import DEFAULT_COURSE

Query = TypeVar("Query", bound=BaseModel)

_ID: TypeAdapter[str] = TypeAdapter(TextLearnerId)
_COURSE_ID: TypeAdapter[str] = TypeAdapter(TextId)
LEARNER_PARAMETER = {
    "name": "learner_id",
    "in": "path",
    "required": True,
    "description": "Percent-encoded.",
    "schema": {**_ID.json_schema(), "examples": ["l1"]},
}


def learner_in_path(request: Request) -> str:
    return _in_path(request, "learner_id", _ID)


def course_in_path(request: Request) -> str:
    named = "course_id" in request.scope["path_params"]
    return _in_path(request, "course_id", _COURSE_ID) if named else DEFAULT_COURSE


def _in_path(request: Request, name: str, kind: TypeAdapter[str]) -> str:
    try:
        return kind.validate_python(request.scope["path_params"][name])
    except ValidationError as error:
        raise problems.invalid(error.errors()[0], [name]) from None


async def check_query(request: Request) -> None:
    """FastAPI would pass over a parameter that the route lacks, and bytes that are not UTF-8."""
    sent = request.scope["query_string"].decode("latin-1")
    names = {
        name
        for each in request.scope["route"].dependant.query_params
        for name in getattr(each.field_info.annotation, "model_fields", [each.alias])
    }
    for name, value in parse_qsl(sent, keep_blank_values=True, encoding="latin-1"):
        field = problems.field_name([name])
        if name not in names:
            detail = f"{field}: This route has no such parameter in its URL."
            raise InvalidError("invalid_field", detail, field)
        try:
            value.encode("latin-1").decode()
        except UnicodeDecodeError:
            raise InvalidError("invalid_field", f"{field}: This is not UTF-8.", field) from None


def _unquoted(text: str) -> str:
    """Bytes that are not UTF-8 become surrogates, which validation refuses."""
    return unquote_plus(text, errors="surrogateescape") if "%" in text or "+" in text else text


class QueryReader(Generic[Query]):
    """FastAPI's own handling of twenty parameters takes longer than predicting twenty questions."""

    def __init__(self, shape: type[Query]) -> None:
        self._shape = shape
        self._schemas = shape.model_json_schema()["properties"]
        self._lists = {name for name in self._schemas if self._schemas[name].get("type") == "array"}

    def __call__(self, request: Request) -> Query:
        query = request.scope["query_string"].decode(errors="surrogateescape")
        escaped = "%" in query or "+" in query
        given: dict[str, Any] = {}
        first = query.partition("=")[0]
        if first in self._lists and not escaped:
            values = f"&{query}".split(f"&{first}=")[1:]
            if len(values) == query.count("&") + 1:  # It is nothing but one list.
                given[first], query = values, ""
        for pair in filter(None, query.split("&")):
            name, _, value = pair.partition("=")
            if escaped:
                name, value = _unquoted(name), _unquoted(value)
            if name in self._lists:
                given.setdefault(name, []).append(value)
            else:
                given[name] = value
        try:
            return self._shape.model_validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
            raise problems.invalid(fault, fault["loc"]) from None

    def documented(self) -> list[dict[str, Any]]:
        """The parameters, for the OpenAPI document."""
        return [
            {"name": name, "in": "query", "schema": schema, "description": schema["description"]}
            for name, schema in self._schemas.items()
        ]
