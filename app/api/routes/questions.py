"""The question catalogue."""

from collections.abc import Iterator
from typing import Annotated, cast

from fastapi import Body, Path, Query, Response
from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictFloat, StrictInt

from app.answers import tags
from app.answers.fields import Id, SkillList, Text, TextId
from app.api.bodies import to_json
from app.api.downloads import ALSO_AS_CSV, csv_response
from app.api.guard import BULK_TURN, CallerDep, CourseDep, Key, course_router
from app.api.paging import CatalogueQuery, NextCursor
from app.api.turns import PiecewiseJson
from app.auth.roles import Role
from app.interruption import stop_if_client_left
from app.storage.catalogue import questions, unanswered, voiding
from app.storage.connection.course import CourseDatabase
from ingest.cells import marked_id
from ingest.limits import MAX_OPTIONS

MAX_QUESTIONS = 50_000
# Few, since each may have 20,000 characters of text.
_QUESTIONS_AT_ONCE = 250
_EXCERPT_LENGTH = 120
_MAX_NAMED = 200
_VOID = "Its answers do not count, and it is not recommended."
_OPTIONS = "How many there are to choose from."
_DIFFICULTY = "The share of newcomers that the author expects to fail."

reading = course_router(Role.READ, "questions", for_groups=True)
writing = course_router(Role.WRITE, "questions")

QuestionId = Annotated[TextId, Path(description="Percent-encoded.", examples=["q7"])]


class QuestionsQuery(CatalogueQuery):
    status: list[questions.Status] = Field(
        default_factory=list, max_length=2, description="Only questions with any of these."
    )
    question_id: list[TextId] = Field(
        default_factory=list, max_length=_MAX_NAMED, description="Only these questions."
    )


class QuestionChange(BaseModel):
    """A field that is left out keeps its value."""

    model_config = ConfigDict(extra="forbid")

    question_id: Id = Field(examples=["q7"])
    skills: SkillList = Field([], examples=[["Fractions"]])
    text: Text | None = Field(None, examples=["What is 1/2 + 1/4?"])
    retired: StrictBool = False
    void: StrictBool = Field(False, description=_VOID)
    options: StrictInt | None = Field(None, ge=2, le=MAX_OPTIONS, description=_OPTIONS)
    prior_difficulty: StrictFloat | None = Field(
        None, alias="difficulty", gt=0, lt=1, description=_DIFFICULTY
    )


class Upserted(BaseModel):
    questions: int = Field(description="How many different questions were sent.", examples=[1])


class Question(BaseModel):
    question_id: str = Field(examples=["q7"])
    skills: list[str] = Field(examples=[["Fractions"]])
    text: str | None = Field(examples=["What is 1/2 + 1/4?"])
    retired: bool = Field(examples=[False])
    void: bool = Field(description=_VOID, examples=[False])
    options: int | None = Field(description=_OPTIONS, examples=[4])
    prior_difficulty: float | None = Field(
        alias="difficulty", description=_DIFFICULTY, examples=[0.3]
    )


class Questions(BaseModel):
    questions: list[Question]
    next_cursor: NextCursor


@writing.put("/questions", dependencies=[BULK_TURN])
def upsert_questions(
    course: CourseDep,
    key: Key,
    sent: Annotated[list[QuestionChange], Body(max_length=MAX_QUESTIONS), Field(fail_fast=True)],
) -> Upserted:
    """Add or change questions, all or nothing."""
    changes = [{name: getattr(item, name) for name in item.model_fields_set} for item in sent]
    voiding.put(course.database, cast("list[voiding.ChangeOrVoiding]", changes), key.actor)
    return Upserted(questions=len({item.question_id for item in sent}))


@writing.delete("/questions/{question_id:id}", status_code=204, dependencies=[BULK_TURN])
def delete_question(
    course: CourseDep,
    key: Key,
    question_id: Annotated[TextId, Path(description="Percent-encoded.", examples=["q9"])],
) -> None:
    """Delete a question that has no answers left. Any other can be retired or voided."""
    unanswered.delete(course.database, question_id, key.actor)


@reading.get("/questions", response_model=Questions)
async def list_questions(caller: CallerDep, query: Annotated[QuestionsQuery, Query()]) -> Response:
    """The catalogue, in pages. A question that is added meanwhile comes at the end."""

    def show(after: int, size: int) -> tuple[bytes, int | None]:
        part, last = query.read(
            caller.course.database,
            after,
            size,
            with_text=True,
            statuses=query.status,
            question_ids=query.question_id,
        )
        names = [(field.alias or name, name) for name, field in Question.model_fields.items()]
        return to_json([{key: getattr(each, name) for key, name in names} for each in part]), last

    pieces = query.pieces(show, _QUESTIONS_AT_ONCE, {}, "questions")
    return PiecewiseJson(caller.service.lanes.bulk, caller.sender, pieces)


@reading.get(
    "/questions/bank", response_class=Response, responses=ALSO_AS_CSV, dependencies=[BULK_TURN]
)
def download_bank(course: CourseDep) -> Response:
    """The catalogue as a question bank, in which to fill in skills. An import skips `excerpt`."""
    columns = ["question_id", "skills", "excerpt"]
    return csv_response("questions", columns, _bank_rows(course.database))


def _bank_rows(database: CourseDatabase) -> Iterator[dict[str, str | None]]:
    position = 0
    while page := database.read(questions.page, (), position, _QUESTIONS_AT_ONCE):
        stop_if_client_left()
        position = page[-1].position
        for each in page:
            yield {
                "question_id": marked_id(each.question_id),
                "skills": tags.as_cell(tags.encode(each.skills)),
                "excerpt": each.text and each.text[:_EXCERPT_LENGTH],
            }
