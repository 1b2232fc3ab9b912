"""Making, listing and deleting courses."""

from datetime import datetime
from typing import Annotated, cast

from anyio import sleep, to_thread
from fastapi import Depends, Query, Response
from pydantic import BaseModel, ConfigDict, Field, StrictBool

from app.answers.fields import Label, TextId
from app.api.guard import BULK_TURN, CourseId, Key, ServiceDep, service_router
from app.api.paths import COURSE_PREFIX
from app.api.routes.erasure import check_no_body
from app.auth.roles import Role
from app.courses.copying import copy_course
from app.courses.recent import TRUST_SECONDS
from app.errors import InvalidError
from app.storage.control import courses
from models.mastery.skill import DEFAULT_RETENTION, LEAST_RETENTION, MOST_RETENTION

reading = service_router(Role.READ, "courses")
admin = service_router(Role.ADMIN, "courses")


class CourseChange(BaseModel):
    """What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid")

    name: Label | None = Field(None, examples=["Algebra 1"])
    learn: StrictBool = Field(True, description="Whether it improves its model by itself.")
    retention: float = Field(
        DEFAULT_RETENTION,
        ge=LEAST_RETENTION,
        le=MOST_RETENTION,
        strict=True,
        description="The chance of recall at which a review falls due. Higher means more reviews.",
    )
    flashcards: StrictBool | None = Field(
        None,
        description="Whether questions are reviewed one by one. Null goes by how learners study.",
    )
    copy_from: TextId | None = Field(
        None,
        description="The course whose questions, skills and model a new one starts with.",
        examples=[None],
    )


class Course(BaseModel):
    course_id: str = Field(examples=["algebra"])
    name: str | None = Field(examples=["Algebra 1"])
    learn: bool
    retention: float = Field(examples=[0.9])
    flashcards: bool | None
    created_at: datetime


class Courses(BaseModel):
    courses: list[Course]


@reading.get("/courses")
def list_courses(service: ServiceDep, key: Key) -> Courses:
    """All the courses that this key may reach, by id."""
    found = service.database.read(courses.listing, key.courses)
    return Courses(courses=[Course(**course._asdict()) for course in found])


@reading.get(COURSE_PREFIX)
def read_course(service: ServiceDep, key: Key, course_id: CourseId) -> Course:
    """Its name and settings."""
    key.check_course(course_id)
    return Course(**service.database.read(courses.get, course_id)._asdict())


@admin.put(
    COURSE_PREFIX,
    responses={201: {"model": Course, "description": "It is new."}},
    dependencies=[BULK_TURN],
)
def put_course(
    service: ServiceDep,
    key: Key,
    course_id: CourseId,
    response: Response,
    sent: CourseChange | None = None,
) -> Course:
    """Make a course, or change it. A key that is limited to courses can only change its own."""
    key.check_course(course_id)
    given = sent.model_dump(exclude_unset=True) if sent else {}
    source, change = given.pop("copy_from", None), cast("courses.CourseChange", given)
    if source is not None:
        key.check_unlimited("copy one", "copy_from")
        if copy_course(service.database, service.settings, source, course_id, change, key.actor):
            response.status_code = 201
    elif key.courses is not None:
        service.database.write(courses.amend, course_id, change)
    elif service.database.write(courses.put, course_id, change, key.actor):
        response.status_code = 201
    return read_course(service, key, course_id)


async def _check_may_delete(key: Key) -> None:
    key.check_unlimited("delete one", "course_id")


@admin.delete(
    COURSE_PREFIX,
    status_code=204,
    responses={202: {"description": "It is out of reach, and its data is being removed."}},
    dependencies=[Depends(_check_may_delete), Depends(check_no_body)],
)
async def delete_course(
    service: ServiceDep,
    key: Key,
    course_id: CourseId,
    confirm: Annotated[TextId, Query(description="The course's id again.")],
) -> Response:
    """Delete the course for good, with its learners, answers, questions, groups and models."""
    if confirm != course_id:
        detail = "confirm: To delete the course and all that it holds, give its id here again."
        raise InvalidError("invalid_field", detail, "confirm")
    course = await to_thread.run_sync(service.deleter.close, course_id, key.actor)
    await sleep(TRUST_SECONDS)
    gone = await to_thread.run_sync(service.deleter.empty_if_small, course)
    return Response(status_code=204 if gone else 202)
