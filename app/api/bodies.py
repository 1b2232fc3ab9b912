"""JSON in, within limits, and JSON out."""

import json
from typing import Any, Self

import orjson
from fastapi import Request, Response
from pydantic_core import from_json
from starlette.types import Scope

from app.errors import MalformedError, MediaTypeError, TooLargeError
from app.inference.lanes import Shares

MAX_BODY_BYTES = 4 << 20
# Bodies of up to this size are bounded by the number of connections.
_SMALL_BODY_BYTES = 16 << 10


def header(scope: Scope, name: bytes) -> str:
    """The first with this lower-case name, or "". It is quicker than `Request.headers`."""
    for sent, value in scope["headers"]:
        if sent == name:
            return str(value, "latin-1")
    return ""


class JsonRequest(Request):
    """A request whose body, if it has one, must be JSON of bounded size.

    A large body counts against its key's share until the `with` block ends.
    """

    max_bytes = MAX_BODY_BYTES
    _reserved = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._reserved:
            self._budget().give_back(self.scope["sender"], self._reserved)

    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            self._make_room(int(header(self.scope, b"content-length") or 0))
            body, more = bytearray(), True
            while more:
                message = await self.receive()
                if message["type"] == "http.disconnect":
                    raise MalformedError("incomplete_body", "The body broke off.", "body")
                body += message.get("body", b"")
                more = message.get("more_body", False)
                self._make_room(len(body))
            media_type = header(self.scope, b"content-type").partition(";")[0]
            if body and media_type.strip().lower() != "application/json":
                raise MediaTypeError(
                    "not_json", "Send the header Content-Type: application/json.", "Content-Type"
                )
            self._body = bytes(body)
        return self._body

    async def json(self) -> Any:
        body = await self.body()
        try:
            try:
                return from_json(body)
            except ValueError:
                return json.loads(body)  # Slower, and it also takes a BOM and UTF-16.
        except RecursionError:
            raise MalformedError("too_deep", "The body is nested too deeply.", "body") from None
        except ValueError as error:
            raise MalformedError("malformed_json", f"Not JSON: {error}.", "body") from None

    def _make_room(self, size: int) -> None:
        if size <= _SMALL_BODY_BYTES:
            return
        if size > self.max_bytes:
            limit = self.max_bytes >> 20
            raise TooLargeError("body_too_large", f"A body may have {limit} MiB at most.", "body")
        if size > self._reserved:
            self._budget().take(self.scope["sender"], size - self._reserved)
            self._reserved = size

    def _budget(self) -> Shares:
        budget: Shares = self.scope["state"]["service"].lanes.bodies
        return budget


class _JsonResponse(Response):
    def __init__(self, body: bytes) -> None:
        self.status_code, self.body, self.background = 200, body, None
        self.raw_headers = [
            (b"content-length", b"%d" % len(body)),
            (b"content-type", b"application/json"),
        ]


def json_response(content: object) -> Response:
    """For large or frequent replies, which would cost more to check than to make."""
    return _JsonResponse(to_json(content))


def to_json(content: object) -> bytes:
    return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_UTC_Z)
