"""For a teacher: the figures of one skill or one question."""

from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import BaseModel, ConfigDict, Field

from app.answers.fields import TextId
from app.api.downloads import ALSO_AS_CSV, csv_response
from app.api.guard import BULK_TURN, CourseDep, Key, course_router
from app.auth.roles import Role
from app.reports import first_attempts
from app.reports.first_attempts import MAX_OPPORTUNITIES
from app.storage.catalogue import questions
from models.mastery.skill import DEFAULT_THRESHOLD

_MAX_QUESTIONS = 1000

router = course_router(Role.READ, "reports", for_groups=True)


class ReportQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    group: TextId | None = Field(None, description="Left out: all whom the key may see.")
    format: Literal["json", "csv"] = Field("json", description="`csv` gives a file.")


class Coverage(BaseModel):
    learners: int = Field(description="In the group or course.", examples=[28])
    counted: int = Field(description="How many of them the figures are of.", examples=[28])


class Rate(BaseModel):
    attempts: int = Field(description="First attempts.", examples=[26])
    right: int = Field(examples=[13])
    success_rate: float = Field(examples=[0.5])
    low: float = Field(description="The lower end of a 90% interval.", examples=[0.35])
    high: float = Field(description="The upper end.", examples=[0.65])


class Opportunity(Rate):
    opportunity: int = Field(description="n, for each learner's nth question.", examples=[1])


class QuestionRate(Rate):
    question_id: str = Field(examples=["q7"])
    text: str | None = Field(examples=["What is 1/2 + 1/4?"])
    retired: bool


class SkillQuery(ReportQuery):
    skill: TextId = Field(examples=["Fractions"])
    table: Literal["curve", "questions"] = Field("curve", description="What a CSV file holds.")


class SkillReport(Coverage):
    skill: str = Field(examples=["Fractions"])
    threshold: float = Field(examples=[0.8])
    prerequisites: list[str] = Field(examples=[["Division"]])
    curve: list[Opportunity] = Field(description=f"The first {MAX_OPPORTUNITIES}.")
    question_count: int = Field(description="How many have been tried.", examples=[12])
    questions: list[QuestionRate] = Field(description=f"The hardest {_MAX_QUESTIONS:,}.")


@router.get(
    "/reports/skill", response_model=SkillReport, responses=ALSO_AS_CSV, dependencies=[BULK_TURN]
)
def report_on_skill(
    course: CourseDep, key: Key, query: Annotated[SkillQuery, Query()]
) -> SkillReport | Response:
    """Its learning curve by opportunity, and its questions' success rates."""
    groups, skill = key.groups_for(course.database, query.group), query.skill
    catalogue = course.tutor.catalogue()
    if not any(skill in each.prerequisites for each in catalogue.settings.values()):
        course.tutor.check_goal([skill], "skill")
    found = course.database.snapshot(first_attempts.of_skill, groups, skill)
    hardest = list(found.questions)[:_MAX_QUESTIONS]
    texts = course.database.read(questions.texts_of, hardest)
    report = SkillReport(
        learners=found.learners,
        counted=found.counted,
        skill=skill,
        threshold=catalogue.threshold(skill) or DEFAULT_THRESHOLD,
        prerequisites=list(catalogue.prerequisites(skill)),
        curve=[Opportunity(opportunity=n, **at._asdict()) for n, at in enumerate(found.curve, 1)],
        question_count=len(found.questions),
        questions=[
            QuestionRate(
                question_id=name,
                text=texts.get(name),
                retired=catalogue.is_retired(name),
                **found.questions[name]._asdict(),
            )
            for name in hardest
        ],
    )
    if query.format == "json":
        return report
    first = ["opportunity"] if query.table == "curve" else ["question_id", "text"]
    rows = ({"skill": skill} | row for row in report.model_dump()[query.table])
    return csv_response(f"skill-{query.table}", ["skill", *first, *Rate.model_fields], rows)


class QuestionQuery(ReportQuery):
    question_id: TextId = Field(examples=["q7"])


class QuestionReport(Coverage):
    """Of first attempts. A figure is null where there is none to give it."""

    question_id: str = Field(examples=["q7"])
    text: str | None = Field(examples=["What is 1/2 + 1/4?"])
    skills: list[str] = Field(examples=[["Fractions"]])
    retired: bool
    void: bool
    attempts: int = Field(0, examples=[26])
    right: int = Field(0, examples=[13])
    success_rate: float | None = Field(None, examples=[0.5])
    low: float | None = Field(None, description="Of its 90% interval.", examples=[0.35])
    high: float | None = Field(None, examples=[0.65])
    difficulty: float | None = Field(
        description="The logit of failure, for an average learner of those counted.", examples=[0.2]
    )
    difficulty_low: float | None = Field(description="Of its 90% interval.", examples=[-0.5])
    difficulty_high: float | None = Field(examples=[0.9])
    timed: int = Field(description="The attempts that have a duration.", examples=[26])
    median_seconds: float | None = Field(examples=[31])
    lower_quartile_seconds: float | None = Field(examples=[22])
    upper_quartile_seconds: float | None = Field(examples=[48])


@router.get(
    "/reports/question",
    response_model=QuestionReport,
    responses=ALSO_AS_CSV,
    dependencies=[BULK_TURN],
)
def report_on_question(
    course: CourseDep, key: Key, query: Annotated[QuestionQuery, Query()]
) -> QuestionReport | Response:
    """Its difficulty, success rate and time taken."""
    groups, name = key.groups_for(course.database, query.group), query.question_id
    question = course.database.read(questions.get, name)
    found = course.database.snapshot(first_attempts.of_question, groups, name)
    difficulty, seconds = (each or (None,) * 3 for each in (found.difficulty, found.seconds))
    report = QuestionReport(
        learners=found.learners,
        counted=found.counted,
        question_id=name,
        text=question.text,
        skills=list(question.skills),
        retired=question.retired,
        void=question.void,
        **(found.rate._asdict() if found.rate else {}),
        difficulty=difficulty[0],
        difficulty_low=difficulty[1],
        difficulty_high=difficulty[2],
        timed=found.timed,
        median_seconds=seconds[0],
        lower_quartile_seconds=seconds[1],
        upper_quartile_seconds=seconds[2],
    )
    if query.format == "json":
        return report
    row = report.model_dump() | {"skills": "|".join(report.skills)}
    return csv_response("question", list(row), [row])
