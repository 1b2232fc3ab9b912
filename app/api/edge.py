"""The outermost ASGI middleware, which every request passes through."""

import logging
from functools import lru_cache
from time import perf_counter

from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api import problems
from app.api.fast_path import FastPath
from app.errors import ServiceError
from app.monitoring import metrics
from app.monitoring.logs import identify_request

logger = logging.getLogger(__name__)


class Edge:
    """Times the request, offers it to the fast path, and keeps what went wrong out of the reply."""

    def __init__(self, app: ASGIApp, fast_path: FastPath) -> None:
        self._app = app
        self._fast_path = fast_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        # Routes match the path as it was sent, so that %2F in an id is not taken for a slash.
        scope["path"] = scope["raw_path"].decode("latin-1")
        started, status = perf_counter(), 0
        request_id = identify_request(scope["headers"])

        async def noting_status(message: Message) -> None:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message["headers"], request_id]
            await send(message)

        try:
            respond = await self._fast_path.reply(scope, receive) or self._app
            await respond(scope, receive, noting_status)
        except ServiceError as error:
            if not status:
                await problems.refusal(error)(scope, receive, noting_status)
        except Exception:
            logger.exception("%s %s failed", *_route(scope))
            if not status:
                await problems.crash()(scope, receive, noting_status)
        finally:
            if "when_done" in scope:
                scope["when_done"]()
        _timer(*_route(scope), status).observe(perf_counter() - started)


def _route(scope: Scope) -> tuple[str, str]:
    """The method and the path's template: never text that the client chose."""
    route = scope.get("route")
    if route is None or scope["method"] not in getattr(route, "methods", ()):
        return "other", "other"
    # A course's routes count together, with its prefix and without.
    return scope["method"], route.path_format.replace("/courses/{course_id}/", "/", 1)


@lru_cache(maxsize=1024)
def _timer(method: str, route: str, status: int) -> Histogram:
    return metrics.REQUEST_SECONDS.labels(method, route, status)
