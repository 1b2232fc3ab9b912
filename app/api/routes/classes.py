"""Many learners at once: groups, the list of learners, and a table of predictions."""

from datetime import datetime
from typing import Annotated

from fastapi import Body, Path, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from app.answers.fields import (
    At,
    Id,
    IdOfLearner,
    Label,
    LearnerName,
    Search,
    TextId,
    TextLearnerId,
    seconds,
)
from app.api import shapes
from app.api.bodies import json_response
from app.api.guard import BULK_TURN, CourseDep, Key, course_router
from app.api.paging import NextCursor
from app.api.routes.predictions import MAX_NAMED_QUESTIONS
from app.auth.roles import Role
from app.errors import InvalidError
from app.interruption import stop_if_client_left
from app.storage.catalogue import questions
from app.storage.log import directory, groups, lms_classes, names

MAX_MEMBERS = 1000
MAX_NAMES = 10_000
MAX_TABLE_SKILLS = 1000
MAX_CELLS = 100_000

reading = course_router(Role.READ, "classes", for_groups=True)
writing = course_router(Role.WRITE, "classes")

GroupId = Annotated[TextId, Path(description="Percent-encoded.", examples=["7b"])]


class Members(BaseModel):
    model_config = ConfigDict(extra="forbid")

    learner_ids: list[IdOfLearner] = Field(
        max_length=MAX_MEMBERS, fail_fast=True, examples=[["l1", "l2"]]
    )


class Group(BaseModel):
    group_id: str = Field(examples=["7b"])
    learner_ids: list[str] = Field(examples=[["l1", "l2"]])


class GroupSize(BaseModel):
    group_id: str = Field(examples=["7b"])
    learners: int = Field(examples=[28])
    title: str | None = Field(None, description="This and the next two: only if it follows an LMS.")
    fetched_at: datetime | None = Field(None, description="When its roster was last fetched.")
    error: str | None = Field(None, description="Why the latest fetch failed.")


class Groups(BaseModel):
    groups: list[GroupSize]


@writing.put("/groups/{group_id:id}")
def put_group(course: CourseDep, group_id: GroupId, members: Members) -> Group:
    """Make a group, or replace its members."""
    present = course.database.write(groups.put, group_id, members.learner_ids)
    return Group(group_id=group_id, learner_ids=present)


@writing.delete("/groups/{group_id:id}", status_code=204)
def delete_group(course: CourseDep, key: Key, group_id: GroupId) -> None:
    """Its learners and their answers stay. Keys that were limited to it lose it for good."""
    course.database.write(groups.remove, group_id, by=key.actor)


@reading.get("/groups", response_model_exclude_unset=True)
def list_groups(course: CourseDep, key: Key) -> Groups:
    """The groups that this key may see."""
    sizes = course.database.read(groups.sizes, key.groups)
    lms = {name: s._asdict() for name, s in course.database.read(lms_classes.statuses).items()}
    listed = [GroupSize(group_id=name, learners=sizes[name], **lms.get(name, {})) for name in sizes]
    return Groups(groups=listed)


@reading.get("/groups/{group_id:id}")
def read_group(course: CourseDep, key: Key, group_id: GroupId) -> Group:
    """Its members, by id."""
    key.check_group(group_id)
    return Group(group_id=group_id, learner_ids=course.database.read(groups.members, group_id))


class Naming(BaseModel):
    model_config = ConfigDict(extra="forbid")

    learner_id: IdOfLearner = Field(description="It need not have answers yet.", examples=["l1"])
    name: Label | None = Field(description="Null or a blank clears it.", examples=["José Díaz"])


class Named(BaseModel):
    learners: int = Field(description="How many were sent.", examples=[28])
    changed: int = Field(description="How many of their names changed.", examples=[2])


@writing.put("/learners", dependencies=[BULK_TURN])
def name_learners(
    course: CourseDep,
    sent: Annotated[list[Naming], Body(max_length=MAX_NAMES), Field(fail_fast=True)],
) -> Named:
    """Set or clear learners' names, all or nothing. Learners who are left out keep theirs."""
    wanted = {each.learner_id: each.name for each in sent}
    return Named(learners=len(wanted), changed=course.database.write(names.put, wanted))


class LearnersQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    group: TextId | None = Field(None, description="Only this group's members.")
    prefix: TextId | None = Field(None, description="Only ids that start so.")
    search: Search = None
    limit: int = Field(100, ge=1, le=1000)
    cursor: TextLearnerId | None = Field(None, description="`next_cursor` of the page before.")


class Counted(BaseModel):
    learner_id: str = Field(examples=["l1"])
    interactions: int = Field(examples=[12])


class ListedLearner(Counted):
    name: LearnerName


class Learners(BaseModel):
    learners: list[ListedLearner]
    next_cursor: NextCursor


@reading.get("/learners")
def list_learners(
    course: CourseDep, key: Key, query: Annotated[LearnersQuery, Query()]
) -> Learners:
    """The learners that this key may see, by id, with their names."""
    only = key.groups_for(course.database, query.group)
    bounds = (query.prefix or "", query.search, query.cursor or "", query.limit + 1)
    found = course.database.snapshot(directory.page, only, *bounds)
    page = found[: query.limit]
    return Learners(
        learners=[ListedLearner(**each._asdict()) for each in page],
        next_cursor=page[-1].learner_id if page != found else None,
    )


class TableRequest(BaseModel):
    """Name `learner_ids` or a `group`. With neither questions nor skills, all skills are given."""

    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"learner_ids": ["l1", "l2"], "question_ids": ["q7"]}]},
    )

    learner_ids: list[IdOfLearner] | None = Field(None, max_length=MAX_MEMBERS, fail_fast=True)
    group: Id | None = None
    question_ids: list[Id] = Field([], max_length=MAX_NAMED_QUESTIONS, fail_fast=True)
    skills: list[Id] = Field([], max_length=MAX_TABLE_SKILLS, fail_fast=True)
    at: At = None


class Row(Counted, shapes.Outlook):
    pass


class Table(shapes.FromModel):
    learners: list[Row]


@reading.post("/predictions", response_model=Table, dependencies=[BULK_TURN])
def predict_many(course: CourseDep, key: Key, asked: TableRequest) -> Response:
    """Many learners by many questions or skills, in the order asked."""
    if asked.group is not None and asked.learner_ids is None:
        key.check_group(asked.group)
        learner_ids = course.database.read(groups.members, asked.group)
    elif asked.learner_ids is not None and asked.group is None:
        learner_ids = asked.learner_ids
        key.check_learners(course.database, learner_ids)
    else:
        detail = "learner_ids: Give either this or `group`."
        raise InvalidError("invalid_field", detail, "learner_ids")

    catalogue, ids, at = (
        course.tutor.catalogue(),
        asked.question_ids,
        seconds(asked.at),
    )
    course.database.read(questions.check_skills, asked.skills, "skills")
    skills = asked.skills if asked.skills or ids else list(catalogue.skills)
    _check_size(len(learner_ids) * (len(ids) + len(skills)))
    if skills and learner_ids:
        learners = course.tutor.learners(learner_ids)
        model, known = learners[0].model, [(each.state, each.interactions) for each in learners]
    else:
        learners, (model, by_name) = [], course.tutor.states(learner_ids)
        known = [by_name[name] for name in learner_ids]
    named = [catalogue.question(name) for name in ids]
    chances = model.predict(
        [state for state, _ in known], [named] * len(learner_ids), [at] * len(learner_ids)
    )
    rows = [
        {
            "learner_id": name,
            "interactions": interactions,
            "predictions": shapes.predictions(ids, own, map(model.knows, ids)),
            "skills": [],
        }
        for name, (_, interactions), own in zip(learner_ids, known, chances, strict=True)
    ]
    for row, learner in zip(rows, learners, strict=False):
        stop_if_client_left()
        row["skills"] = shapes.skills(learner, skills, at)
    return json_response({**shapes.from_model(model), "learners": rows})


def _check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        detail = f"That is {cells:,} cells, and the limit is {MAX_CELLS:,}. Ask in parts."
        raise InvalidError("table_too_large", detail, "body")
