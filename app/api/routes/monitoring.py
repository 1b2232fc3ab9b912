"""For an operator: how good the models are, and which questions need a look."""

from datetime import datetime
from statistics import median
from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel, Field

from app.answers.fields import TextId
from app.api.guard import BULK_TURN, CourseDep, Key, ServiceDep, course_router
from app.auth.roles import Role
from app.inference.loaded import once_loaded
from app.learning.quality import measure_quality
from app.monitoring.item_analysis import Item, smoothed_rate
from app.storage.catalogue import questions
from app.storage.control import registry

admin = course_router(Role.ADMIN, "models")
reading = course_router(Role.READ, "questions", for_groups=True)


class CalibrationBin(BaseModel):
    predicted: float = Field(examples=[0.7])
    observed: float = Field(examples=[0.68])
    answers: int = Field(examples=[412])


class Period(BaseModel):
    until: datetime = Field(description="The time of its last answer, or else of its arrival.")
    answers: int = Field(examples=[256])
    auc: float | None = Field(examples=[0.78])
    log_loss: float = Field(examples=[0.52])


class Quality(BaseModel):
    """Of a version with its live estimates, on answers that no version was trained on."""

    model_version: str = Field(examples=["9f2c41d07be35a68"])
    measured_at: datetime
    since: datetime = Field(description="When the model was trained.")
    answers: int = Field(examples=[5120])
    answers_needed: int = Field(description="With fewer, every figure is null.", examples=[200])
    accuracy: float | None = Field(
        None, description="How often the likelier result came true.", examples=[0.73]
    )
    success_rate: float | None = Field(
        None, description="The accuracy of always predicting a right answer.", examples=[0.61]
    )
    auc: float | None = Field(None, examples=[0.78])
    log_loss: float | None = Field(None, examples=[0.52])
    calibration_error: float | None = Field(None, examples=[0.012])
    calibration: list[CalibrationBin] = []
    unknown_share: float | None = Field(
        None, description="Of the answers, to questions that it does not know.", examples=[0.03]
    )
    trend: list[Period] = Field([], description="The same answers in equal periods, oldest first.")


@admin.get("/admin/quality", response_model=Quality, dependencies=[BULK_TURN])
def read_live_quality(service: ServiceDep, course: CourseDep) -> Any:
    """The active version, as it is served."""
    active = course.database.read(registry.deployed).active
    model = once_loaded(lambda: service.models.use(course.ref, active))
    return measure_quality(course.database, service.settings, model)


@admin.get("/admin/models/{version:id}/quality", response_model=Quality, dependencies=[BULK_TURN])
def read_quality(service: ServiceDep, course: CourseDep, version: TextId) -> Any:
    """Any version as it would be served, on the same answers as the others."""
    return measure_quality(course.database, service.settings, course.bundles.checked(version))


class AnalysedQuestion(BaseModel):
    question_id: str = Field(examples=["q7"])
    text: str | None = Field(examples=["What is 1/2 + 1/4?"])
    skills: list[str] = Field(examples=[["Fractions"]])
    attempts: int = Field(description="First attempts in the sample.", examples=[140])
    success_rate: float = Field(examples=[0.21])
    discrimination: float | None = Field(
        description="The correlation of success on it with success elsewhere.", examples=[-0.3]
    )
    rarely_right: bool = Field(description="Nobody gets it right, or clearly under a tenth.")
    stronger_rate: float | None = Field(
        description="Success among the learners who do better elsewhere.", examples=[0.12]
    )
    weaker_rate: float | None = Field(description="Success among the others.", examples=[0.3])


class Analysis(BaseModel):
    questions: int = Field(description="How many have enough first attempts.", examples=[120])
    checked: int = Field(description="On how many an inverted key would show.", examples=[95])
    median_success_rate: float | None = Field(description="In the whole course.", examples=[0.7])
    suspects: int = Field(description="How many are suspect, whatever the limit.", examples=[2])
    hardest: list[AnalysedQuestion]
    easiest: list[AnalysedQuestion]
    suspect: list[AnalysedQuestion] = Field(
        description="They may be keyed wrongly: hardly anyone gets them right, or they would "
        "be far more like the course's other questions with right and wrong swapped."
    )


@reading.get("/questions/analysis", dependencies=[BULK_TURN])
def analyse_questions(
    service: ServiceDep,
    course: CourseDep,
    key: Key,
    limit: Annotated[int, Query(ge=1, le=1000)] = 10,
    question_id: Annotated[TextId | None, Query(description="Count and list only this.")] = None,
) -> Analysis:
    """The hardest, the easiest and the suspect, of the questions that are not retired.

    For a key that is limited to groups, only their members' answers count.
    """
    catalogue = course.tutor.catalogue()
    found = service.analyses.of(course.database, key.groups)
    in_use = [each for each in found if not catalogue.is_retired(each.question_id)]
    items = [each for each in in_use if question_id in (None, each.question_id)]
    items.sort(key=smoothed_rate)
    suspect = sorted(
        (each for each in items if each.suspect),
        key=lambda each: (not each.rarely_right, -each.log_odds),
    )

    def shown(some: list[Item]) -> list[AnalysedQuestion]:
        texts = course.database.read(questions.texts_of, [i.question_id for i in some[:limit]])
        return [
            AnalysedQuestion(
                **item._asdict(),
                text=texts.get(item.question_id),
                skills=list(catalogue.skills_of(item.question_id)),
            )
            for item in some[:limit]
        ]

    return Analysis(
        questions=len(items),
        checked=sum(each.checked for each in items),
        median_success_rate=median(each.success_rate for each in in_use) if in_use else None,
        suspects=len(suspect),
        hardest=shown(items),
        easiest=shown(items[::-1]),
        suspect=shown(suspect),
    )
