"""Skills' prerequisites and thresholds, and renaming them."""

from typing import Annotated, cast

from fastapi import Body, Response
from pydantic import BaseModel, ConfigDict, Field

from app.answers.fields import Id
from app.api.bodies import json_response
from app.api.guard import BULK_TURN, LEARNER_TURN, CallerDep, CourseDep, course_router
from app.auth.roles import Role
from app.courses import skill_rename
from app.storage.catalogue import skills
from ingest.skill_change import MAX_PREREQUISITES, MAX_SKILLS, SkillChange
from models.mastery.attempt import UNTAGGED
from models.mastery.skill import MIN_EVIDENCE

reading = course_router(Role.READ, "skills", for_groups=True)
writing = course_router(Role.WRITE, "skills")

_THRESHOLD = "The mastery from which it counts as mastered. Null stands for the default."


class SentSkill(BaseModel):
    """A field that is left out keeps its value."""

    model_config = ConfigDict(extra="forbid")

    skill: Id = Field(examples=["Fractions"])
    prerequisites: list[Id] = Field(
        [], max_length=MAX_PREREQUISITES, fail_fast=True, examples=[["Division"]]
    )
    threshold: float | None = Field(
        None, gt=0, lt=1, strict=True, description=_THRESHOLD, examples=[0.8]
    )


class SkillsUpserted(BaseModel):
    skills: int = Field(description="How many different skills were sent.", examples=[1])


class SkillRename(BaseModel):
    model_config = ConfigDict(extra="forbid")

    old: Id = Field(alias="from", examples=["fractions"])
    new: Id = Field(alias="to", examples=["Fractions"])


class SkillRenamed(BaseModel):
    skill: str = Field(examples=["Fractions"])
    merged: bool = Field(description="Whether there was a skill of that name already.")
    questions: int = Field(description="How many were retagged.", examples=[40])


class CourseSkill(BaseModel):
    skill: str = Field(examples=["Fractions"])
    prerequisites: list[str] = Field(examples=[["Division"]])
    threshold: float | None = Field(description=_THRESHOLD, examples=[0.8])
    questions: int = Field(description="How many it has that are not retired.", examples=[40])


class CourseSkills(BaseModel):
    skills: list[CourseSkill]
    too_thin: list[str] = Field(
        description=f"Skills with fewer than {MIN_EVIDENCE} questions in use, other than units.",
        examples=[["Ratios"]],
    )
    unmatched_prerequisites: list[str] = Field(
        description="Prerequisites that no question has as a skill, and that are not units.",
        examples=[["Divison"]],
    )


@writing.put("/skills", dependencies=[BULK_TURN])
def upsert_skills(
    course: CourseDep,
    sent: Annotated[list[SentSkill], Body(max_length=MAX_SKILLS), Field(fail_fast=True)],
) -> SkillsUpserted:
    """Set prerequisites and thresholds, all or nothing. A cycle is refused."""
    changes = [item.model_dump(exclude_unset=True) for item in sent]
    course.database.write(skills.upsert, cast("list[SkillChange]", changes))
    return SkillsUpserted(skills=len({item.skill for item in sent}))


@writing.post("/skills/rename", dependencies=[BULK_TURN])
def rename_skill(caller: CallerDep, sent: SkillRename) -> SkillRenamed:
    """With its prerequisites and threshold. Onto an existing skill, it merges."""
    write = caller.course.database.write
    done = write(skill_rename.rename_skill, sent.old, sent.new, caller.grant.actor)
    return SkillRenamed(**done._asdict())


@reading.get("/skills", response_model=CourseSkills, dependencies=[LEARNER_TURN])
def list_skills(course: CourseDep) -> Response:
    """By name: the skills of the questions in use, and those that `PUT /skills` has named."""
    catalogue = course.tutor.catalogue()
    names = sorted(skills.named(catalogue.settings).union(catalogue.skills))
    shown = [
        {
            "skill": name,
            "prerequisites": catalogue.prerequisites(name),
            "threshold": catalogue.threshold(name),
            "questions": catalogue.size_of(name),
        }
        for name in names
    ]
    thin = [name for name in names if catalogue.size_of(name) < MIN_EVIDENCE and name != UNTAGGED]
    empty = {name for name in thin if not catalogue.size_of(name)}
    never_used = empty - course.database.read(skills.with_questions, empty) if empty else empty
    units = set(filter(catalogue.is_unit, empty))
    needed = (each.prerequisites for each in catalogue.settings.values())
    unmatched = {
        name for name in never_used & set().union(*needed) if not catalogue.prerequisites(name)
    }
    return json_response(
        {
            "skills": shown,
            "too_thin": [name for name in thin if name not in units and name not in unmatched],
            "unmatched_prerequisites": sorted(unmatched),
        }
    )
