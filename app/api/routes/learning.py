"""What a course is learning."""

from datetime import datetime

from pydantic import BaseModel, Field

from app.api.guard import CourseDep, ServiceDep, course_router
from app.auth.roles import Role
from app.learning import schedule
from app.storage.control import estimates, registry, trainings
from app.storage.log import samples

router = course_router(Role.ADMIN, "retraining")


class Learning(BaseModel):
    learning: bool
    summary: str = Field(description="What is being learned, or why nothing is.")
    up_to_date: bool = Field(
        description="False from a correction until all that depends on it is redone."
    )
    stale_model: bool = Field(description="The active version was trained on much that is gone.")
    answers: int = Field(description="In the course's log.", examples=[8120])
    estimates: int | None = Field(description="The latest live estimates.", examples=[412])
    published_at: datetime | None
    next_retraining: int | None = Field(description="At this many answers.", examples=[10_000])


@router.get("/admin/learning")
def read_learning(service: ServiceDep, course: CourseDep) -> Learning:
    """Live estimates, and retraining as the log grows."""
    off = course.database.read(schedule.why_not_learning, service.settings)
    status = course.database.read(estimates.status)
    active = course.database.read(registry.deployed).active
    return Learning(
        learning=not off,
        summary=course.database.read(schedule.summary, service.settings),
        up_to_date=status.behind_since is None,
        stale_model=course.database.read(trainings.is_stale, active),
        answers=course.database.read(samples.count_answers),
        estimates=None if off else status.number,
        published_at=status.published_at,
        next_retraining=course.database.read(schedule.due_at, service.settings),
    )
