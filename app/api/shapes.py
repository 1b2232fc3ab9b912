"""Parts of replies that several routes share."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from pydantic import BaseModel, Field

from app.inference.served import ServedModel
from app.tutoring.learner import Learner
from models.interface import Granularity
from models.mastery.skill import SkillMastery, Status


class QuestionPrediction(BaseModel):
    question_id: str = Field(examples=["q7"])
    probability: float = Field(examples=[0.81])
    known: bool = Field(description="Whether the model was trained on this question.")


class Skill(BaseModel):
    skill: str = Field(examples=["Fractions"])
    mastery: float = Field(description="The chance on a typical new question.", examples=[0.84])
    low: float = Field(description="The lower end of a 90% interval.", examples=[0.61])
    high: float = Field(description="The upper end.", examples=[0.95])
    answers: int = Field(description="The learner's answers on this skill.", examples=[9])
    questions: int = Field(description="How many different questions.", examples=[8])
    right: int = Field(description="How many of the answers were right.", examples=[8])
    status: Status
    threshold: float = Field(description="It is mastered from here.", examples=[0.8])
    mastered_at: datetime | None = Field(description="Null unless practice left it mastered.")
    due_at: datetime | None = Field(description="Its next review, once it has been mastered.")
    stuck: bool = Field(description="Many answers without mastery or three right in a row.")
    inferred: bool = Field(description="Not mastered, but taken as known from other answers.")


class FromModel(BaseModel):
    model_version: str = Field(examples=["9f2c41d07be35a68"])
    estimates: int | None = Field(
        description="The number of the live estimates, or null if the course does not learn.",
        examples=[412],
    )
    granularity: Granularity = Field(
        description="`skill` if the model cannot tell apart the questions of one skill."
    )


class AboutLearner(FromModel):
    learner_id: str = Field(examples=["l1"])
    interactions: int = Field(examples=[12])


def from_model(model: ServedModel) -> dict[str, object]:
    return {
        "model_version": model.base.version,
        "estimates": model.estimates_number,
        "granularity": model.granularity,
    }


def about(learner_id: str, model: ServedModel, interactions: int) -> dict[str, object]:
    return {"learner_id": learner_id, **from_model(model), "interactions": interactions}


def predictions(
    ids: Iterable[str], probabilities: Iterable[object], known: Iterable[bool]
) -> list[dict[str, object]]:
    return [
        {"question_id": name, "probability": probability, "known": trained}
        for name, probability, trained in zip(ids, probabilities, known, strict=True)
    ]


def moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


def skills(learner: Learner, names: Sequence[str], at: float | None) -> list[dict[str, object]]:
    """The fields of `Skill`, for each."""
    inferred = learner.inference.is_inferred
    return [_skill(each, inferred(each.skill)) for each in learner.skills(names, at)]


def _skill(mastery: SkillMastery, inferred: bool) -> dict[str, object]:
    shown: dict[str, object] = mastery._asdict()
    shown["inferred"] = inferred
    del shown["practised_at"], shown["last_answer"]
    shown["mastered_at"], shown["due_at"] = moment(mastery.mastered_at), moment(mastery.due_at)
    return shown


def outlook(
    learner: Learner, question_ids: list[str], names: list[str], at: float | None
) -> dict[str, object]:
    """The fields of `Outlook`."""
    chances = learner.chances([learner.catalogue.question(name) for name in question_ids], at)
    return {
        "predictions": predictions(question_ids, chances, map(learner.model.knows, question_ids)),
        "skills": skills(learner, names, at),
    }


class Outlook(BaseModel):
    predictions: list[QuestionPrediction]
    skills: list[Skill]
