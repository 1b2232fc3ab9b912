"""Predictions go out."""

from collections.abc import Sequence

from fastapi import Request, Response
from pydantic import BaseModel, Field

from app.api.bodies import json_response
from app.api.guard import guarded_router, service_of
from app.api.paging import CatalogueQuery, NextCursor
from app.api.queries import LEARNER_PARAMETER, QueryReader, learner_in_path
from app.errors import InvalidError
from app.fields import At, TextId
from app.roles import Role
from app.tracing.predictions import Prediction, Read
from app.tracing.states import Known
from models.interface import Granularity, Model, Question

MAX_NAMED_QUESTIONS = 1000

router = guarded_router(Role.READ, "learners")


class PredictionsQuery(CatalogueQuery):
    question_id: list[TextId] = Field(
        default_factory=list,
        max_length=MAX_NAMED_QUESTIONS,
        description="These questions, in this order.",
    )
    at: At = None


class QuestionPrediction(BaseModel):
    question_id: str = Field(examples=["q7"])
    probability: float = Field(examples=[0.81])
    known: bool = Field(description="Whether the model was trained on this question.")


class Predictions(BaseModel):
    learner_id: str = Field(examples=["l1"])
    model_version: str = Field(examples=["9f2c41d07be35a68"])
    granularity: Granularity = Field(
        description="`skill` if the model cannot tell apart the questions of one skill."
    )
    interactions: int = Field(examples=[12])
    next_cursor: NextCursor
    predictions: list[QuestionPrediction]


_query = QueryReader(PredictionsQuery)


@router.get(
    "/learners/{learner_id:id}/predictions",
    response_model=Predictions,
    openapi_extra={"parameters": [LEARNER_PARAMETER, *_query.documented()]},
)
async def read_predictions(request: Request) -> Response:
    """The learner's chance of success on the named questions, or on a page of the catalogue."""
    service, learner_id, query = service_of(request), learner_in_path(request), _query(request)
    at = query.at.timestamp() if query.at else None
    if named := query.question_id:
        for name in ("skill", "cursor"):
            if getattr(query, name):
                detail = (
                    f"{name}: Named questions come as they are asked; leave out one of the two."
                )
                raise InvalidError("invalid_field", detail, name)
        return _reply(learner_id, named, await service.tracer.predict(Read(learner_id, named, at)))

    def predict_page(model: Model, known: Known) -> Response:
        page, next_cursor = query.page(service.database)
        asked = [Question(question.question_id, question.skills) for question in page]
        (probabilities,) = model.predict([known.state], [asked], [at])
        prediction = Prediction(model, known.interactions, probabilities)
        return _reply(learner_id, [q.question_id for q in page], prediction, next_cursor)

    return await service.tracer.examine(learner_id, predict_page)


def _reply(
    learner_id: str, ids: Sequence[str], prediction: Prediction, next_cursor: str | None = None
) -> Response:
    model, interactions, probabilities = prediction
    knows = model.knows
    return json_response(
        {
            "learner_id": learner_id,
            "model_version": model.version,
            "granularity": model.granularity,
            "interactions": interactions,
            "next_cursor": next_cursor,
            "predictions": [
                {"question_id": name, "probability": probability, "known": knows(name)}
                for name, probability in zip(ids, probabilities, strict=True)
            ],
        }
    )
