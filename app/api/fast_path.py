"""The busiest routes, served without FastAPI's middleware, router and dependencies.

Those cost a quarter of such a request. Each is an ordinary route as well, with the same endpoint,
which puts it in the OpenAPI document. It reads its own parameters and body.
"""

from collections.abc import Awaitable, Callable, Iterable
from typing import NamedTuple

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope

from app.api.bodies import JsonRequest
from app.api.guard import BEARER, Caller, authorize, grant_of
from app.api.paths import COURSE_PREFIX
from app.auth.roles import Role


class FastRoute(NamedTuple):
    method: str
    path: str
    role: Role
    endpoint: Callable[[Request, Caller], Awaitable[Response]]


class FastPath:
    def __init__(self, routes: Iterable[FastRoute]) -> None:
        self._by_method: dict[str, list[tuple[APIRoute, FastRoute]]] = {}
        for fast in routes:
            for path in (fast.path, COURSE_PREFIX + fast.path):
                route = APIRoute(path, fast.endpoint, methods=[fast.method])
                self._by_method.setdefault(fast.method, []).append((route, fast))

    async def reply(self, scope: Scope, receive: Receive) -> Response | None:
        """None if the request is for another route."""
        for route, fast in self._by_method.get(scope["method"], ()):
            if match := route.path_regex.match(scope["path"]):
                scope["route"] = route
                scope["path_params"] = found = match.groupdict()
                for name, value in found.items():
                    found[name] = route.param_convertors[name].convert(value)
                with JsonRequest(scope, receive) as request:
                    grant = await grant_of(request, await BEARER(request))
                    return await fast.endpoint(request, await authorize(request, grant, fast.role))
        return None
