"""Erasing a learner from one course, or from all."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from anyio import sleep
from fastapi import Depends, Request
from fastapi.routing import iter_route_contexts
from pydantic import BaseModel, Field

from app.api.guard import (
    BULK_TURN,
    CallerDep,
    CourseDep,
    Key,
    LearnerId,
    ServiceDep,
    course_router,
    service_router,
)
from app.auth.roles import Role
from app.courses.recent import TRUST_SECONDS
from app.errors import InvalidError, NotFoundError
from app.storage.connection.course import CourseDatabase
from app.storage.control import sessions
from app.storage.privacy import across_courses, erasure

# An id may hold slashes, so this has to come after every other DELETE under /learners.
in_a_course = course_router(Role.WRITE, "learners")
in_all_courses = service_router(Role.ADMIN, "learners")


class Erasure(BaseModel):
    learner_id: str = Field(examples=["l1"])
    erased: int = Field(description="How many answers the learner had.", examples=[12])


class Erasures(Erasure):
    courses: list[str] = Field(description="Those that had the learner.", examples=[["algebra"]])


def _check_slashes(request: Request, sent_id: str, is_known: Callable[[], bool]) -> None:
    """A path that was meant for something else must not pass for an erasure.

    Some proxies decode %2F, so a bare slash may be part of an id. It is taken so only if there is
    such a learner, and the path is not also that of another route.
    """
    if "/" not in sent_id:
        return
    routes = iter_route_contexts(request.app.routes)
    others = (route for route in routes if route.endpoint is not erase_learner)
    of_another_route = any(route.path_regex.match(f"/learners/{sent_id}") for route in others)
    if of_another_route or sent_id.endswith("/") or not is_known():
        detail = "learner_id: To erase a learner, end the path with the id, percent-encoded."
        raise InvalidError("invalid_field", detail, "learner_id")


def _check_path(request: Request, course: CourseDep, learner_id: LearnerId) -> None:
    sent_id = request.scope["path"].split("/", 4 if "course_id" in request.path_params else 2)[-1]
    _check_slashes(request, sent_id, lambda: course.database.read(erasure.is_known, learner_id))


def _check_admin_path(
    request: Request, service: ServiceDep, key: Key, learner_id: LearnerId
) -> None:
    _check_slashes(
        request,
        request.scope["path"].removeprefix("/admin/learners/"),
        lambda: service.database.read(across_courses.is_known, learner_id, key.courses),
    )


async def check_no_body(request: Request) -> None:
    """A request that was meant to remove less must not pass for an erasure."""
    if await request.body() and await request.json():
        raise InvalidError("invalid_field", "body: An erasure takes none.", "body")


async def _end_tokens(caller: CallerDep, learner_id: LearnerId) -> None:
    """First, or a replica that still trusts a token could bring the learner back."""
    end = partial(caller.course.database.write, sessions.end_of_learner, learner_id)
    if await caller.service.lanes.quick.run(caller.sender, end):
        await sleep(TRUST_SECONDS)


@in_a_course.delete(
    "/learners/{learner_id:id}",
    dependencies=[Depends(_check_path), Depends(check_no_body), Depends(_end_tokens)],
)
def erase_learner(caller: CallerDep, learner_id: LearnerId) -> Erasure:
    """Erase the learner's id, answers and state. Those answers are not taken again."""
    service, key, course = caller
    erased = service.recorder.erase(
        course.database, learner_id, service.settings.state_lifetime, key.actor
    )
    return Erasure(learner_id=learner_id, erased=erased)


@in_all_courses.delete(
    "/admin/learners/{learner_id:id}",
    dependencies=[Depends(_check_admin_path), Depends(check_no_body), BULK_TURN],
)
def erase_learner_from_all_courses(
    service: ServiceDep, key: Key, learner_id: LearnerId
) -> Erasures:
    """Erase the learner with this id from each course that the key may reach."""
    erased, lifetime = {}, service.settings.state_lifetime
    holding = service.database.read(across_courses.holding, learner_id, key.courses)
    databases, had_tokens = [CourseDatabase(service.database, each) for each in holding], False
    for database in databases:
        with suppress(NotFoundError):  # The course has just been deleted.
            had_tokens |= database.write(sessions.end_of_learner, learner_id)
    if had_tokens:
        time.sleep(TRUST_SECONDS)
    for database in databases:
        with suppress(NotFoundError):
            erased[database.course.course_id] = service.recorder.erase(
                database, learner_id, lifetime, key.actor
            )
    return Erasures(learner_id=learner_id, erased=sum(erased.values()), courses=list(erased))
