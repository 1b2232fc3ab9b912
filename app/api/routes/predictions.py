"""Predictions go out."""

from collections.abc import Iterator
from sys import getsizeof

from fastapi import Request, Response
from pydantic import Field

from app.answers.fields import At, TextIds, seconds
from app.api import shapes
from app.api.bodies import json_response, to_json
from app.api.fast_path import FastRoute
from app.api.guard import Caller, CallerDep, course_router, open_to_tokens
from app.api.paging import CatalogueQuery, NextCursor
from app.api.queries import LEARNER_PARAMETER, QueryReader, learner_in_path
from app.api.turns import PiecewiseJson
from app.auth.roles import Role
from app.errors import InvalidError
from app.inference.predictions import GAP, PreparedPart, Read
from app.inference.served import ServedModel
from models.interface import Question

_QUESTIONS_AT_ONCE = 16_384
_PART_BYTES, _QUESTION_BYTES = 2000, 100  # in memory, besides text
MAX_NAMED_QUESTIONS = 1000

_PATH, _ROLE = "/learners/{learner_id:id}/predictions", Role.READ

router = course_router(_ROLE, "learners")


class PredictionsQuery(CatalogueQuery):
    question_id: TextIds = Field(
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
    _PATH,
    response_model=Predictions,
    openapi_extra={"parameters": [LEARNER_PARAMETER, *_query.documented()]},
)
@open_to_tokens
async def read_predictions(request: Request, caller: CallerDep) -> Response:
    """The learner's chance of success on the named questions, or on a page of the catalogue."""
    service, course = caller.service, caller.course
    learner_id, query = learner_in_path(request), _query(request)
    at = seconds(query.at)
    if named := query.question_id:
        for name in ("skill", "cursor"):
            if getattr(query, name):
                detail = (
                    f"{name}: Named questions come as they are asked; leave out one of the two."
                )
                raise InvalidError("invalid_field", detail, name)
        read = Read(learner_id, named, at)
        found = await service.dispatcher.predict(course.ref, read, caller.sender)
        shown = shapes.predictions(named, found.probabilities, found.known)
        about = shapes.about(learner_id, found.model, found.interactions)
        return json_response({**about, "next_cursor": None, "predictions": shown})
    pieces = _predict_page(caller, learner_id, query)
    return PiecewiseJson(service.lanes.learner, caller.sender, pieces)


FAST = FastRoute("GET", _PATH, _ROLE, read_predictions)


def _predict_page(
    caller: Caller, learner_id: str, query: PredictionsQuery
) -> Iterator[tuple[bytes, bool]]:
    model, learners = caller.course.tutor.states([learner_id])
    state, interactions = learners[learner_id]

    def show(after: int, size: int) -> tuple[bytearray, int | None]:
        part = _prepared(caller, model, query, after, size)
        chances = model.predict_rows([state], part.asked, [len(part.decimals)], [seconds(query.at)])
        return part.filled(chances), part.next_position

    about = shapes.about(learner_id, model, interactions)
    yield from query.pieces(show, _QUESTIONS_AT_ONCE, about, "predictions")


def _prepared(
    caller: Caller, model: ServedModel, query: PredictionsQuery, after: int, size: int
) -> PreparedPart:
    key = caller.course.ref, model.edition, frozenset(query.skill), after, size
    if (prepared := caller.service.pages.get(key)) is None:
        part, last = query.read(caller.course.database, after, size, with_text=False)
        asked = model.look_up([Question(each.question_id, each.skills) for each in part])
        names = [each.question_id for each in part]
        template = to_json(shapes.predictions(names, [GAP] * len(part), asked.known()))
        prepared = PreparedPart.of(asked, template, last)
        held = _PART_BYTES + len(template) + _QUESTION_BYTES * len(part)
        caller.service.pages.put(key, prepared, held + sum(map(getsizeof, query.skill)))
    return prepared
