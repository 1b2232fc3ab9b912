"""Routers whose routes need a key. The key is checked before the body is read."""

from collections.abc import Callable, Coroutine
from inspect import signature
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from starlette.convertors import Convertor, register_url_convertor

from app.api.bodies import JsonRequest
from app.errors import ForbiddenError, UnauthenticatedError
from app.roles import Role
from app.service import Service

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class _EncodedId(Convertor[str]):
    """`{name:id}` in a path: any text, percent-encoded. `Edge` leaves the decoding to this."""

    regex = ".+"

    def convert(self, value: str) -> str:
        # Bytes that are not UTF-8 become surrogates, which validation refuses.
        return unquote(value, errors="surrogateescape")


register_url_convertor("id", _EncodedId())


def service_of(request: Request) -> Service:
    service: Service = request.scope["state"]["service"]
    return service


async def _service(request: Request) -> Service:
    return service_of(request)


Parts = Annotated[Service, Depends(_service)]


def guarded_router(
    role: Role, tag: str, around: Callable[[Handler], Handler] = lambda handle: handle
) -> APIRouter:
    """`around` wraps each route, with its check of the key."""

    class GuardedRoute(APIRoute):
        def __init__(self, *args: Any, **options: Any) -> None:
            security = {"security": [{"key": []}], "x-role": role}
            options["openapi_extra"] = {**security, **(options.get("openapi_extra") or {})}
            super().__init__(*args, **options)

        def get_route_handler(self) -> Handler:
            # An endpoint that takes only the request, and gives a response, needs no wrapping.
            direct = list(signature(self.endpoint).parameters) == ["request"]
            handle: Handler = self.endpoint if direct else super().get_route_handler()

            async def guarded(request: Request) -> Response:
                request = JsonRequest(request.scope, request.receive)
                await _authorize(request, role)
                return await handle(request)

            return around(guarded)

    return APIRouter(route_class=GuardedRoute, tags=[tag])


async def _authorize(request: Request, needed: Role) -> None:
    service = service_of(request)
    if not service.settings.auth:
        return
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not key:
        raise UnauthenticatedError(
            "missing_key", "Send a key in the header Authorization: Bearer KEY.", "Authorization"
        )
    role = await service.keyring.role_of(key.strip())
    if role is None:
        raise UnauthenticatedError("invalid_key", "The key is unknown or revoked.", "Authorization")
    if not role.covers(needed):
        raise ForbiddenError(
            "insufficient_role",
            f"This needs the role {needed}; the key has {role}.",
            "Authorization",
        )
