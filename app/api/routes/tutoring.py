"""For a tutor: mastery, what would happen, and what has."""

from collections.abc import Callable, Collection
from datetime import datetime
from typing import Annotated

from fastapi import Query, Response
from pydantic import BaseModel, ConfigDict, Field

from app.answers.fields import At, Id, SkillList, TextId, Time, seconds
from app.api import shapes
from app.api.answers import Correct
from app.api.bodies import json_response
from app.api.guard import (
    BULK_TURN,
    LEARNER_TURN,
    CourseDep,
    LearnerId,
    course_router,
    open_to_tokens,
)
from app.api.paging import MAX_FILTER_SKILLS, MAX_PAGE, NextCursor
from app.api.routes.predictions import MAX_NAMED_QUESTIONS
from app.auth.roles import Role
from app.courses.course import Course
from app.storage.catalogue import questions
from app.tutoring.learner import Learner
from app.tutoring.trajectory import trajectory
from models.interface import Interaction

router = course_router(Role.READ, "learners")


class SkillsQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    skill: list[TextId] = Field([], max_length=MAX_FILTER_SKILLS, description="Only these skills.")
    at: At = None


class SkillsPageQuery(SkillsQuery):
    limit: int | None = Field(
        None, ge=1, le=MAX_PAGE, description="Skills on a page, by name. Left out: all."
    )
    cursor: TextId | None = Field(None, description="`next_cursor` of the page before.")

    def page(self, skills: Collection[str]) -> tuple[list[str], str | None]:
        """With its cursor, which is a name, so that a change between pages skips no skill."""
        if not (self.limit or self.cursor):
            return list(skills), None
        rest = sorted(name for name in dict.fromkeys(skills) if name > (self.cursor or ""))
        page = rest[: self.limit]
        return page, page[-1] if len(page) < len(rest) else None


class Skills(shapes.AboutLearner):
    skills: list[shapes.Skill]
    next_cursor: NextCursor


@router.get("/learners/{learner_id:id}/skills", response_model=Skills, dependencies=[LEARNER_TURN])
@open_to_tokens
def read_skills(
    course: CourseDep, learner_id: LearnerId, query: Annotated[SkillsPageQuery, Query()]
) -> Response:
    """Mastery of each skill, the answers behind it, and a status."""

    def work(learner: Learner) -> dict[str, object]:
        course.database.read(questions.check_skills, query.skill)
        names, cursor = query.page(query.skill or learner.catalogue.skills)
        return {"skills": shapes.skills(learner, names, seconds(query.at)), "next_cursor": cursor}

    return _reply(course, learner_id, work)


class SupposedAnswer(BaseModel):
    model_config = ConfigDict(extra="forbid")

    question_id: Id = Field(examples=["q7"])
    correct: Correct
    timestamp: Time | None = Field(None, examples=[None])
    skills: SkillList = Field([], description="For a question without tags.", examples=[[]])


class Supposition(BaseModel):
    model_config = ConfigDict(extra="forbid")

    answers: list[SupposedAnswer] = Field(
        max_length=1000, fail_fast=True, description="They follow the last answer, in this order."
    )
    question_ids: list[Id] | None = Field(
        None,
        max_length=MAX_NAMED_QUESTIONS,
        description="Left out: the questions of `answers`.",
        examples=[["q8"]],
    )
    skills: list[Id] | None = Field(
        None,
        max_length=MAX_FILTER_SKILLS,
        description="Left out: the skills of `answers`.",
        examples=[["Fractions"]],
    )
    at: At = None


class Simulated(shapes.AboutLearner, shapes.Outlook):
    before: shapes.Outlook = Field(description="The same, without the supposed answers.")


@router.post(
    "/learners/{learner_id:id}/simulate", response_model=Simulated, dependencies=[LEARNER_TURN]
)
@open_to_tokens
def simulate(course: CourseDep, learner_id: LearnerId, supposed: Supposition) -> Response:
    """Predictions and mastery after answers that have not been given. Nothing is stored."""

    def work(learner: Learner) -> dict[str, object]:
        answers = [
            Interaction(each.question_id, tuple(each.skills), each.correct, seconds(each.timestamp))
            for each in supposed.answers
        ]
        after = course.tutor.suppose(learner, answers)
        not_in_use = [name for name in supposed.skills or () if name not in after.catalogue.skills]
        course.database.read(questions.check_skills, not_in_use, "skills")
        answered = list(dict.fromkeys(each.question_id for each in answers))
        touched = {skill for name in answered for skill in after.catalogue.counted_under(name)}
        asked = (
            answered if supposed.question_ids is None else supposed.question_ids,
            sorted(touched) if supposed.skills is None else supposed.skills,
            seconds(supposed.at),
        )
        return {
            "interactions": after.interactions,
            **shapes.outlook(after, *asked),
            "before": shapes.outlook(learner, *asked),
        }

    return _reply(course, learner_id, work)


class TrajectoryQuery(SkillsQuery):
    points: int = Field(50, ge=1, le=500, description="A longer history is thinned to this many.")


class Point(BaseModel):
    interactions: int = Field(description="The answers so far.", examples=[4])
    timestamp: datetime | None
    mastery: dict[str, float] = Field(examples=[{"Fractions": 0.58}])


class Trajectory(shapes.AboutLearner):
    points: list[Point]


@router.get(
    "/learners/{learner_id:id}/trajectory", response_model=Trajectory, dependencies=[BULK_TURN]
)
@open_to_tokens
def read_trajectory(
    course: CourseDep, learner_id: LearnerId, query: Annotated[TrajectoryQuery, Query()]
) -> Response:
    """Mastery after each answer: of the named skills, or the 200 that were practised last."""
    course.database.read(questions.check_skills, query.skill)
    learner, history = course.tutor.with_history(learner_id)
    in_use = [name for name in learner.record.practised if name in learner.catalogue.skills]
    practised = sorted(learner.skills(in_use, None), key=lambda each: each.last_answer)
    skills = query.skill or sorted(each.skill for each in practised[-MAX_FILTER_SKILLS:])
    calibration = learner.record.calibration
    found = trajectory(
        history, learner.catalogue, calibration, skills, query.points, seconds(query.at)
    )
    points = [
        {
            "interactions": count,
            "timestamp": shapes.moment(time),
            "mastery": dict(zip(skills, levels, strict=True)),
        }
        for count, time, levels in found
    ]
    about = shapes.about(learner_id, learner.model, learner.interactions)
    return json_response(about | {"points": points})


def _reply(
    course: Course,
    learner_id: str,
    work: Callable[[Learner], dict[str, object]],
) -> Response:
    learner = course.tutor.learner(learner_id)
    about = shapes.about(learner_id, learner.model, learner.interactions)
    return json_response(about | work(learner))
