"""Log lines as JSON on standard error, with no keys and no learner ids."""

import logging
import re
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from random import Random

import orjson

from models.errors import UserError

_SAFE_ID = re.compile(rb"[\w.:=-]{1,64}")
_random = Random()
_fields: ContextVar[dict[str, str] | None] = ContextVar("log_fields", default=None)


def identify_request(headers: Iterable[tuple[bytes, bytes]]) -> tuple[bytes, bytes]:
    """Put the caller's request id, or a new one, in this task's lines. Gives the reply's header."""
    for name, request_id in headers:
        if name == b"x-request-id" and _SAFE_ID.fullmatch(request_id):
            break
    else:
        request_id = b"%016x" % _random.getrandbits(64)
    _fields.set({"request_id": request_id.decode()})
    return b"x-request-id", request_id


@contextmanager
def logging_with(**fields: str) -> Iterator[None]:
    token = _fields.set(fields)
    try:
        yield
    finally:
        _fields.reset(token)


class JsonFormatter(logging.Formatter):
    def __init__(self, **fields: str) -> None:
        super().__init__()
        self._in_every_line = fields

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
            **self._in_every_line,
            **(_fields.get() or {}),
        }
        if record.exc_info:
            line["errors"] = list(_describe(record.exc_info[1]))
        return orjson.dumps(line, default=str).decode()


def _describe(error: BaseException | None) -> Iterator[dict[str, object]]:
    """An error and its causes. Libraries quote data in their messages, so those are left out."""
    while error is not None:
        frames = traceback.extract_tb(error.__traceback__)
        yield {
            "type": f"{type(error).__module__}.{type(error).__qualname__}",
            "message": str(error) if isinstance(error, UserError) else None,
            "at": [f"{frame.filename}:{frame.lineno}" for frame in frames[-8:]],
        }
        error = error.__cause__


def configure_logging(**fields: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter(**fields))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in ("app", "uvicorn.error"):
        logging.getLogger(name).setLevel(logging.INFO)
