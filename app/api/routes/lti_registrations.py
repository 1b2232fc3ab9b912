"""An admin's work on the LMSs that may open a course by LTI."""

from datetime import datetime
from functools import partial
from typing import Annotated

from anyio import sleep
from fastapi import Path
from pydantic import BaseModel, Field

from app.api.guard import CallerDep, CourseDep, course_router
from app.auth.roles import Role
from app.courses.recent import TRUST_SECONDS
from app.lti.registering import NewRegistration
from app.storage.control import lti

router = course_router(Role.ADMIN, "lti")


class ListedRegistration(BaseModel):
    registration_id: str = Field(examples=["7c01d2e94ab3"])
    name: str | None
    issuer: str
    client_id: str
    deployment_id: str
    login_url: str
    keys_url: str
    token_url: str
    site_url: str | None
    id_claim: str | None
    created_at: datetime


class Registrations(BaseModel):
    registrations: list[ListedRegistration]


@router.post("/admin/lti", status_code=201)
def register_lms(caller: CallerDep, asked: NewRegistration) -> ListedRegistration:
    """Let an LMS's teachers and learners open this course. The key must reach all courses."""
    caller.grant.check_unlimited("register an LMS, which the service then calls", "Authorization")
    added = caller.course.database.write(lti.add, asked.model_dump(), caller.grant.actor)
    return ListedRegistration(**added._asdict())


@router.get("/admin/lti")
def list_registrations(course: CourseDep) -> Registrations:
    """Oldest first."""
    found = course.database.read(lti.listing)
    return Registrations(registrations=[ListedRegistration(**each._asdict()) for each in found])


@router.delete("/admin/lti/{registration_id}", status_code=204)
async def remove_registration(
    caller: CallerDep, registration_id: Annotated[str, Path(pattern=r"^[\w-]{1,64}$")]
) -> None:
    """Refuse the LMS's launches, and end the sessions that they began. Classes and answers stay."""
    service, key, course = caller
    remove = partial(course.database.write, lti.remove, registration_id, key.actor)
    await service.lanes.quick.run(caller.sender, remove)
    await sleep(TRUST_SECONDS)  # until no replica accepts those sessions
