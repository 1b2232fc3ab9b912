"""Predictions go out."""

from collections.abc import Sequence

from fastapi import Request, Response
from pydantic import Field

from app.api import shapes
from app.api.bodies import json_response
from app.api.guard import guarded_router, service_of
from app.api.paging import CatalogueQuery, NextCursor
from app.api.queries import LEARNER_PARAMETER, QueryReader, learner_in_path
from app.errors import InvalidError
from app.fields import At, TextId, seconds
from app.roles import Role
from app.tracing.predictions import Prediction, Read
from app.tracing.states import Known
from models.interface import Model, Question

MAX_NAMED_QUESTIONS = 1000

router = guarded_router(Role.READ, "learners")


class PredictionsQuery(CatalogueQuery):
    question_id: list[TextId] = Field(
        default_factory=list,
        max_length=MAX_NAMED_QUESTIONS,
        description="These questions, in this order.",
    )
    at: At = None


class Predictions(shapes.AboutLearner):
    next_cursor: NextCursor
    predictions: list[shapes.QuestionPrediction]


_query = QueryReader(PredictionsQuery)


@router.get(
    "/learners/{learner_id:id}/predictions",
    response_model=Predictions,
    openapi_extra={"parameters": [LEARNER_PARAMETER, *_query.documented()]},
)
async def read_predictions(request: Request) -> Response:
    """The learner's chance of success on the named questions, or on a page of the catalogue."""
    service, learner_id, query = service_of(request), learner_in_path(request), _query(request)
    at = seconds(query.at)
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
    return json_response(
        {
            **shapes.about(learner_id, model, interactions),
            "next_cursor": next_cursor,
            "predictions": shapes.predictions(model.knows, ids, probabilities),
        }
    )
