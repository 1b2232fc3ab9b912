"""One question's answers: listed, and regraded at once."""

from typing import Annotated

from fastapi import Body, Query
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, WrapValidator

from app.answers.fields import Id, IdOfLearner, LearnerName
from app.api.guard import BULK_TURN, CourseDep, Key, course_router
from app.api.paging import NextCursor
from app.api.routes.learners import MAX_PAGE, Regrade, StoredInteraction, shown
from app.api.routes.questions import QuestionId
from app.auth.roles import Role
from app.storage.log import listing, names, regrading

MAX_RESULTS = 50_000

reading = course_router(Role.READ, "questions", for_groups=True)
writing = course_router(Role.WRITE, "questions")


class QuestionAnswersQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    group: Id | None = Field(None, description="Only its members' answers.")
    limit: int = Field(1000, ge=1, le=MAX_PAGE, description="Answers on a page.")
    cursor: str | None = Field(
        None,
        pattern=r"^[0-7][0-9a-f]{15}\.-?[0-9]{1,18}\.[0-9]{1,9}$",
        description="`next_cursor` of the page before.",
    )


class LearnerInteraction(StoredInteraction):
    learner_id: str = Field(examples=["l1"])
    name: LearnerName


class QuestionInteractions(BaseModel):
    question_id: str = Field(examples=["q7"])
    interactions: list[LearnerInteraction]
    next_cursor: NextCursor


class RegradeAll(BaseModel):
    model_config = ConfigDict(extra="forbid")

    to: regrading.Target = Field(
        description="`original` is each answer's result as it was first sent.", examples=["right"]
    )


class NewResult(Regrade):
    learner_id: IdOfLearner = Field(examples=["l1"])
    event_id: Id = Field(examples=["attempt-8841"])


class Regraded(BaseModel):
    question_id: str = Field(examples=["q7"])
    regraded: int = Field(description="How many answers changed.", examples=[376])
    learners: int = Field(description="Whose answers those were.", examples=[188])


_ALL = TypeAdapter(RegradeAll)
_EACH = TypeAdapter(Annotated[list[NewResult], Field(max_length=MAX_RESULTS, fail_fast=True)])


def _by_shape(sent: object, _as_either: object) -> RegradeAll | list[NewResult]:
    """So that an error names the field, and not both kinds of body."""
    return _EACH.validate_python(sent) if isinstance(sent, list) else _ALL.validate_python(sent)


@reading.get("/questions/{question_id:id}/interactions", dependencies=[BULK_TURN])
def list_answers_to_question(
    course: CourseDep,
    key: Key,
    question_id: QuestionId,
    query: Annotated[QuestionAnswersQuery, Query()],
) -> QuestionInteractions:
    """Each learner's together and in order, without the withdrawn ones.

    A key that is limited to groups gets only their members' answers.
    """
    groups, after = key.groups_for(course.database, query.group), None
    if query.cursor:
        learner, order_key, arrival = query.cursor.split(".")
        after = int(learner, 16), int(order_key), int(arrival)
    found = course.database.read(listing.of_question, question_id, groups, query.limit + 1, after)
    page, cursor = found[: query.limit], None
    if page != found:
        surrogate, _, last = page[-1]
        cursor = f"{surrogate:016x}.{last.order_key}.{last.arrival}"
    named = course.database.read(names.of, {learner_id for _, learner_id, _ in page})
    return QuestionInteractions(
        question_id=question_id,
        interactions=[
            LearnerInteraction(learner_id=learner_id, name=named.get(learner_id), **shown(each))
            for _, learner_id, each in page
        ],
        next_cursor=cursor,
    )


@writing.post("/questions/{question_id:id}/regrade", dependencies=[BULK_TURN])
def regrade_question(
    course: CourseDep,
    key: Key,
    question_id: QuestionId,
    sent: Annotated[RegradeAll | list[NewResult], WrapValidator(_by_shape), Body()],
) -> Regraded:
    """Change the result of all the question's answers, or of those listed, all or nothing."""
    if isinstance(sent, RegradeAll):
        done = course.database.write_alone(regrading.regrade_all, question_id, sent.to, key.actor)
    else:
        results = [
            regrading.NewResult(each.learner_id, each.event_id, bool(each.correct), each.score)
            for each in sent
        ]
        done = course.database.write(regrading.regrade_each, question_id, results, key.actor)
    return Regraded(question_id=question_id, regraded=done.answers, learners=done.learners)
