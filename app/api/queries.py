"""Paths and query strings of the busiest routes, which read their own parameters."""

from typing import Any, Generic, TypeVar
from urllib.parse import unquote_plus

from fastapi import Request
from pydantic import BaseModel, TypeAdapter, ValidationError

from app.api import problems
from app.fields import TextId

Query = TypeVar("Query", bound=BaseModel)

_ID: TypeAdapter[str] = TypeAdapter(TextId)
LEARNER_PARAMETER = {
    "name": "learner_id",
    "in": "path",
    "required": True,
    "description": "Percent-encoded.",
    "schema": {**_ID.json_schema(), "examples": ["l1"]},
}


def learner_in_path(request: Request) -> str:
    try:
        return _ID.validate_python(request.scope["path_params"]["learner_id"])
    except ValidationError as error:
        raise problems.invalid(error.errors()[0], ["learner_id"]) from None


class QueryReader(Generic[Query]):
    """FastAPI's own handling of twenty parameters takes longer than predicting twenty questions."""

    def __init__(self, shape: type[Query]) -> None:
        self._shape = shape
        self._schemas = shape.model_json_schema()["properties"]
        self._lists = {name for name in self._schemas if self._schemas[name].get("type") == "array"}

    def __call__(self, request: Request) -> Query:
        given: dict[str, Any] = {}
        for pair in request.scope["query_string"].decode(errors="surrogateescape").split("&"):
            name, _, value = pair.partition("=")
            if "%" in pair or "+" in pair:
                # Bytes that are not UTF-8 become surrogates, which validation refuses.
                name, value = (
                    unquote_plus(each, errors="surrogateescape") for each in (name, value)
                )
            if name in self._lists:
                given.setdefault(name, []).append(value)
            elif pair:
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
