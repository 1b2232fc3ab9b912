"""Who is calling, and about which course: the dependencies of every route that needs a key."""

from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Hashable
from functools import partial
from inspect import iscoroutinefunction
from typing import Annotated, Any, NamedTuple, TypeVar

from fastapi import APIRouter, Depends, Path, Request, Response, Security
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer

from app.answers.fields import TextId, TextLearnerId
from app.api.bodies import JsonRequest, header
from app.api.queries import check_query, course_in_path, learner_in_path
from app.api.turns import Ticket, admitted
from app.auth.grant import Grant, outside_groups
from app.auth.roles import Role
from app.courses.course import Course
from app.errors import ForbiddenError
from app.inference.lanes import Lane, Lanes
from app.service import Service

Handler = Callable[[Request], Coroutine[Any, Any, Response]]
Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

CourseId = Annotated[TextId, Path(description="Percent-encoded.", examples=["default"])]
LearnerId = Annotated[TextLearnerId, Path(description="Percent-encoded.", examples=["l1"])]


class _Bearer(HTTPBearer):
    """Gives the key as plain text, since FastAPI's model of it costs more than checking it."""

    async def __call__(self, request: Request) -> str | None:  # type: ignore[override]
        scheme, _, key = header(request.scope, b"authorization").partition(" ")
        return key.strip() if scheme.lower() == "bearer" else None


BEARER = _Bearer(scheme_name="key")
Bearer = Annotated[str | None, Depends(BEARER)]


class Caller(NamedTuple):
    """A key that may do what a request asks in its course."""

    service: Service
    grant: Grant
    course: Course

    @property
    def sender(self) -> Hashable:
        """Whose turn the request takes in the queues."""
        return self.grant.sender, self.course.ref.number


_OPEN_TO_TOKENS: set[Callable[..., Any]] = set()


def open_to_tokens(endpoint: Endpoint) -> Endpoint:
    """Lets a learner's token in, which every other route refuses.

    A learner in the path must be the token's. Any other that it touches, the route must check.
    """
    _OPEN_TO_TOKENS.add(endpoint)
    return endpoint


async def service_of(request: Request) -> Service:
    service: Service = request.scope["state"]["service"]
    return service


async def grant_of(request: Request, key: Bearer) -> Grant:
    service: Service = request.scope["state"]["service"]
    grant = await service.keyring.grant_of(key)
    if grant.learner_ids is not None and request.scope["route"].endpoint not in _OPEN_TO_TOKENS:
        detail = "A learner's token cannot be used on this route."
        raise ForbiddenError("key_required", detail, "Authorization")
    request.scope["sender"] = grant.sender
    return grant


async def authorize(
    request: Request, grant: Grant, role: Role, *, for_groups: bool = False
) -> Caller:
    """The one check of a request to a course, which the fast path makes too.

    A key that is limited to groups passes if the learner in the path is one of theirs. On other
    paths it is refused, unless the route is `for_groups`, and so does its own checking.
    """
    grant.check_role(role)
    service, course_id = await service_of(request), course_in_path(request)
    grant.check_course(course_id)
    course = await service.courses.find(course_id)
    if grant.learner_ids is not None:
        if "learner_id" in request.path_params:
            grant.check_own(learner_in_path(request))
        learner = course.ref.number, grant.learner_id
        service.lanes.tokens.take(learner, 1)
        request.scope["when_done"] = partial(service.lanes.tokens.give_back, learner, 1)
    if grant.groups is not None and not for_groups:
        if "learner_id" not in request.path_params:
            raise outside_groups("Authorization")
        check = partial(grant.check_learners, course.database, [learner_in_path(request)])
        await service.lanes.checks.run(grant.sender, check)
    caller = request.scope["caller"] = Caller(service, grant, course)
    return caller


async def _caller(request: Request) -> Caller:
    caller: Caller = request.scope["caller"]
    return caller


async def _course(request: Request) -> Course:
    return (await _caller(request)).course


ServiceDep = Annotated[Service, Depends(service_of)]
Key = Annotated[Grant, Depends(grant_of)]
# These two are there only on a router that has called `authorize`.
CallerDep = Annotated[Caller, Depends(_caller)]
CourseDep = Annotated[Course, Depends(_course)]


def _turn_in(lane_of: Callable[[Lanes], Lane]) -> Any:
    """The slot is held while the route runs, and the admission until its reply has been sent."""

    async def ticket(request: Request, service: ServiceDep, key: Key) -> AsyncIterator[Ticket]:
        await request.body()
        sender = request.scope["caller"].sender if "caller" in request.scope else key.sender
        async with admitted(lane_of(service.lanes), sender, request.receive) as held:
            yield held

    async def slot(held: Annotated[Ticket, Depends(ticket)]) -> AsyncIterator[None]:
        async with held.slot():
            yield

    return Depends(slot, scope="function")


_QUICK_TURN = _turn_in(lambda lanes: lanes.quick)
LEARNER_TURN = _turn_in(lambda lanes: lanes.learner)
BULK_TURN = _turn_in(lambda lanes: lanes.bulk)


class GuardedRoute(APIRoute):
    """Its body is JSON of bounded size, which is read only once the key is known to be good.

    If it blocks, it takes a turn: a quick one, unless its `dependencies` name another.
    """

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        own = options.get("dependencies") or []
        turns = (_QUICK_TURN, LEARNER_TURN, BULK_TURN)
        if not (iscoroutinefunction(endpoint) or any(turn in own for turn in turns)):
            options["dependencies"] = [*own, _QUICK_TURN]
        super().__init__(path, endpoint, **options)

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            if self.body_field:  # FastAPI would read it before it solves any dependency.
                await grant_of(request, await BEARER(request))
            with JsonRequest(request.scope, request.receive) as bounded:
                return await handle(bounded)

        return guarded


def course_router(role: Role, tag: str, *, for_groups: bool = False) -> APIRouter:
    """For routes about one course; see `authorize`."""

    async def check(request: Request, key: Key) -> None:
        await authorize(request, key, role, for_groups=for_groups)

    return _router(check, role, tag)


def service_router(role: Role, tag: str) -> APIRouter:
    """For routes about the whole service. Each keeps a key to its own courses."""

    async def check(key: Key) -> None:
        key.check_role(role)

    return _router(check, role, tag)


def _router(check: Callable[..., Awaitable[None]], role: Role, tag: str) -> APIRouter:
    dependencies = [Security(check, scopes=[role]), Depends(check_query)]
    return APIRouter(route_class=GuardedRoute, tags=[tag], dependencies=dependencies)
