"""One learner's answers, listed, regraded and withdrawn, and the merging of two learners."""

import json
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from fastapi import Path, Query
from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.answers import tags
from app.answers.clock import from_micros
from app.answers.fields import IdOfLearner, LearnerName, TextId
from app.api.answers import HAS_A_RESULT, Correct, Score, result_of
from app.api.guard import (
    LEARNER_TURN,
    CourseDep,
    Key,
    LearnerId,
    course_router,
    open_to_tokens,
)
from app.api.paging import NextCursor
from app.auth.roles import Role
from app.storage.connection.course import CourseConnection
from app.storage.log import aliases, amendments, learner_merge, learners, listing, names, roster_ids
from app.storage.log.listing import Listed

MAX_PAGE = 10_000
_ANSWER = "/learners/{learner_id:id}/interactions/{event_id:id}"

reading = course_router(Role.READ, "learners")
writing = course_router(Role.WRITE, "learners")

EventId = Annotated[TextId, Path(description="Percent-encoded.", examples=["attempt-8841"])]


class AnswersQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    order: Literal["oldest", "newest"] = Field("oldest", description="Which come first.")
    limit: int = Field(1000, ge=1, le=MAX_PAGE, description="Answers on a page.")
    cursor: str | None = Field(
        None,
        pattern=r"^-?[0-9]{1,18}\.[0-9]{1,9}$",
        description="`next_cursor` of the page before.",
    )


class StoredInteraction(BaseModel):
    event_id: str = Field(examples=["attempt-8841"])
    question_id: str = Field(examples=["q7"])
    correct: bool
    regraded: bool = Field(description="Whether `correct` differs from what was first sent.")
    void: bool = Field(description="Its question is void, so it does not count.", examples=[False])
    score: float | None
    duration_seconds: float | None
    hints: int | None
    timestamp: datetime | None
    received_at: datetime
    skills: list[str] = Field(description="The question's, when the answer came.")
    metadata: dict[str, Any] | None


class StoredInteractions(BaseModel):
    learner_id: str = Field(examples=["l1"])
    name: LearnerName
    aliases: list[str] = Field(description="The learner's other ids.", examples=[[]])
    roster_ids: list[str] = Field(description="Those that only a roster gave.", examples=[[]])
    interactions: list[StoredInteraction]
    next_cursor: NextCursor


class Regrade(BaseModel):
    """A result as in an answer. If `correct` alone changes it, the earlier score is dropped."""

    model_config = ConfigDict(extra="forbid", json_schema_extra=HAS_A_RESULT)

    correct: Correct | None = Field(None, examples=[True])
    score: Score | None = Field(None, examples=[1])

    @model_validator(mode="after")
    def _with_a_result(self) -> Self:
        self.correct = result_of(self.correct, self.score)
        return self


class Amended(BaseModel):
    event_id: str = Field(examples=["attempt-8841"])
    learner_id: str = Field(examples=["l1"])
    status: Literal["regraded", "withdrawn"]
    interactions: int = Field(description="The learner's count now.", examples=[11])


class Merge(BaseModel):
    model_config = ConfigDict(extra="forbid")

    into: IdOfLearner = Field(description="It need not have answers yet.", examples=["l2"])


class Identity(BaseModel):
    learner_id: str = Field(description="The id that lists and exports use.", examples=["l2"])
    aliases: list[str] = Field(description="The learner's other ids.", examples=[["l1"]])
    interactions: int = Field(description="The learner's count now.", examples=[12])


@reading.get("/learners/{learner_id:id}/interactions", dependencies=[LEARNER_TURN])
@open_to_tokens
def list_answers(
    course: CourseDep, learner_id: LearnerId, query: Annotated[AnswersQuery, Query()]
) -> StoredInteractions:
    """The learner's answers in the order in which they count, without the withdrawn ones."""
    key, _, arrival = (query.cursor or "").partition(".")
    after, newest_first = (int(key), int(arrival)) if key else None, query.order == "newest"

    def read(connection: CourseConnection) -> tuple[list[str], list[str], str | None, list[Listed]]:
        ids = aliases.all_names(connection, learner_id)
        found = listing.page(connection, ids[0], query.limit + 1, after, newest_first=newest_first)
        name = names.of(connection, ids[:1]).get(ids[0])
        return ids, roster_ids.given_for(connection, ids), name, found

    ids, from_rosters, name, found = course.database.snapshot(read)
    page = found[: query.limit]
    return StoredInteractions(
        learner_id=learner_id,
        name=name,
        aliases=[each for each in ids if each != learner_id],
        roster_ids=from_rosters,
        interactions=[StoredInteraction(**shown(each)) for each in page],
        next_cursor=f"{page[-1].order_key}.{page[-1].arrival}" if page != found else None,
    )


@writing.patch(_ANSWER)
def regrade_answer(
    course: CourseDep, learner_id: LearnerId, event_id: EventId, sent: Regrade
) -> Amended:
    """Change an answer's result. It keeps its place, and predictions follow at once."""
    count = course.database.write(_amend, learner_id, event_id, sent.correct, sent.score)
    return Amended(event_id=event_id, learner_id=learner_id, status="regraded", interactions=count)


@writing.delete(_ANSWER)
def withdraw_answer(course: CourseDep, learner_id: LearnerId, event_id: EventId) -> Amended:
    """The answer no longer counts, even if it is sent again."""
    count = course.database.write(_amend, learner_id, event_id, None)
    return Amended(event_id=event_id, learner_id=learner_id, status="withdrawn", interactions=count)


@writing.post("/learners/{learner_id:id}/merge", dependencies=[LEARNER_TURN])
def merge_learner(course: CourseDep, key: Key, learner_id: LearnerId, sent: Merge) -> Identity:
    """Move the learner's answers and groups to another. The old id goes on working, as an alias."""
    merged = course.database.write(learner_merge.merge, learner_id, sent.into, key.actor)
    return Identity(**merged._asdict())


@writing.post("/learners/{learner_id:id}/unmerge", dependencies=[LEARNER_TURN])
def unmerge_learner(course: CourseDep, key: Key, learner_id: LearnerId) -> Identity:
    """Undo a merge: the alias gets back what it brought. Answers that came since stay."""
    return Identity(**course.database.write(learner_merge.unmerge, learner_id, key.actor)._asdict())


def _amend(
    connection: CourseConnection,
    learner_id: str,
    event_id: str,
    correct: bool | None,
    score: float | None = None,
) -> int:
    locked = learners.lock(connection, [learner_id])
    (event_id,) = learner_merge.event_ids_now(connection, locked, [(learner_id, event_id)])
    return amendments.amend(connection, learner_id, event_id, correct, score)


def shown(answer: Listed) -> dict[str, Any]:
    """The fields of `StoredInteraction`."""
    return {
        "event_id": answer.event_id,
        "question_id": answer.question_id,
        "correct": answer.correct,
        "regraded": answer.regraded,
        "void": bool(answer.void),
        "score": answer.score,
        "duration_seconds": answer.duration_seconds,
        "hints": answer.hints,
        "timestamp": None if answer.answered_at is None else from_micros(answer.answered_at),
        "received_at": from_micros(answer.received_at),
        "skills": list(tags.decode(answer.skills)),
        "metadata": json.loads(answer.metadata) if answer.metadata else None,
    }
