"""A pasted class list, as the dashboard shows it before it is saved."""

from collections.abc import Collection
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from app.answers.fields import Id
from app.api.guard import CourseDep, course_router
from app.auth.roles import Role
from app.errors import InvalidError
from app.storage.connection.course import CourseConnection
from app.storage.log import learners
from ingest.class_list import MAX_LINES, ListTooLongError, read_class_list

router = course_router(Role.ADMIN, "classes")


class Pasted(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: Annotated[str, Field(max_length=500_000, pattern=r"^[^\x00]*$", examples=["l1\tAnn Lee"])]
    members: list[Id] = Field(
        [], max_length=MAX_LINES, fail_fast=True, description="Ids that a line may be, whole."
    )
    ids: Id | None = Field(None, description="One of the `choices` of an earlier reply.")


class Understood(BaseModel):
    learners: list[list[str]] = Field(description="Each id, and a name that may be empty.")
    choices: dict[str, str] = Field(description="Where the ids may be, each with a label.")
    ids: str | None = Field(description="The choice taken. If none is, send one of `choices`.")
    left_out: list[str] = Field(description="Lines that gave no learner, such as a header.")


@router.post("/admin/class-list")
def read_pasted_list(course: CourseDep, pasted: Pasted) -> Understood:
    """The ids and names in a pasted list. Nothing is stored."""
    try:
        read = read_class_list(
            pasted.text, lambda ids: course.database.read(_stored, ids), pasted.members, pasted.ids
        )
    except ListTooLongError as error:
        raise InvalidError("invalid_field", f"text: {error}", "text") from None
    return Understood(**vars(read) | {"learners": list(read.learners.items())})


def _stored(connection: CourseConnection, ids: Collection[str]) -> set[str]:
    return set(learners.heads(connection, ids))
