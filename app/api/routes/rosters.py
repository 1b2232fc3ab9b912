"""What an LMS's rosters show: how a class stands, and which learners are one person."""

from datetime import datetime
from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field

from app.answers.fields import IdOfLearner, TextId
from app.api.guard import BULK_TURN, LEARNER_TURN, CourseDep, Key, course_router
from app.auth.roles import Role
from app.errors import NotFoundError
from app.storage.log import lms_classes, pairs

MAX_PAIRS = 10_000

reading = course_router(Role.READ, "lti", for_groups=True)
admin = course_router(Role.ADMIN, "lti")


class Roster(BaseModel):
    title: str = Field(examples=["Maths 7B"])
    fetched_at: datetime | None
    error: str | None = Field(description="Why the latest fetch failed.")
    unmerged: int = Field(description="Members whose answers wait for a merge.", examples=[0])


class PairedLearner(BaseModel):
    learner_id: str = Field(examples=["l1"])
    name: str | None
    interactions: int = Field(examples=[12])


class Pair(BaseModel):
    learner: PairedLearner = Field(description="The class's member.")
    other: PairedLearner
    matched_by: str = Field(
        description="`email`, `sis_id`, `username` or `number`.", examples=["email"]
    )


class Pairs(BaseModel):
    pairs: list[Pair]


class ChosenPair(BaseModel):
    model_config = ConfigDict(extra="forbid")

    learner_id: IdOfLearner = Field(examples=["l1"])
    other_id: IdOfLearner = Field(examples=["ada@school.example"])


class ChosenPairs(BaseModel):
    model_config = ConfigDict(extra="forbid")

    pairs: list[ChosenPair] = Field(max_length=MAX_PAIRS, fail_fast=True)


class MergedPairs(BaseModel):
    merged: int = Field(examples=[1])


@reading.get("/roster", dependencies=[LEARNER_TURN])
def read_roster(
    course: CourseDep, key: Key, group: Annotated[TextId, Query(examples=["7b"])]
) -> Roster:
    """How a class that follows an LMS stands."""
    key.check_group(group)
    if (status := course.database.read(lms_classes.statuses).get(group)) is None:
        raise NotFoundError("unknown_group", "No such group follows an LMS.", "group")
    return Roster(**status._asdict(), unmerged=course.database.snapshot(pairs.count_waiting, group))


@admin.get("/admin/pairs", dependencies=[BULK_TURN])
def list_pairs(course: CourseDep) -> Pairs:
    """The members of rosters who have answers under another id."""
    found = course.database.snapshot(pairs.listing)
    return Pairs.model_validate({"pairs": found}, from_attributes=True)


@admin.post("/admin/pairs/merge", dependencies=[BULK_TURN])
def merge_pairs(course: CourseDep, key: Key, chosen: ChosenPairs) -> MergedPairs:
    """Merge each `other_id` into its `learner_id`: all, or none if one is no longer listed."""
    ids = [(pair.learner_id, pair.other_id) for pair in chosen.pairs]
    return MergedPairs(merged=course.database.write(pairs.merge, ids, key.actor))
