"""What to ask next: on its own, or in one call with the answer to the last question."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from fastapi import Request, Response
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from app.answers.admission import Submission
from app.answers.answer import Answer
from app.answers.fields import At, Id, TextId, seconds
from app.api import own_answers, problems, shapes
from app.api.answers import SentAnswer, parse_answer
from app.api.bodies import json_response
from app.api.fast_path import FastRoute
from app.api.guard import Caller, CallerDep, course_router, open_to_tokens
from app.api.paging import MAX_FILTER_SKILLS
from app.api.queries import LEARNER_PARAMETER, QueryReader, learner_in_path
from app.api.routes.interactions import Acknowledgement, acknowledge
from app.api.routes.predictions import MAX_NAMED_QUESTIONS
from app.auth.roles import Role
from app.errors import InvalidError
from app.tutoring.adviser import Advised
from models.mastery.attempt import counted_under
from tutoring import turn
from tutoring.catalogue import Catalogue
from tutoring.turn import Ending, Strategy, Wish

_RECOMMENDATIONS = "/learners/{learner_id:id}/recommendations"
_NEXT = "/learners/{learner_id:id}/next"
_ROLE = Role.READ
_MAX_LIMIT = 100
_STRATEGY = "How to choose; see the page on tutoring."
_GOAL = "The goal. Left out: every skill."
_LIMIT = "How many questions to give at most."
_CANDIDATES = "Only these questions."
_SKIP = "Not these questions: all that the learner has skipped in this sitting."

router = course_router(_ROLE, "learners")


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    target: float = Field(
        turn.DEFAULT_TARGET, gt=0, lt=1, description="The success rate to aim at."
    )
    recent: int | None = Field(
        None,
        ge=0,
        description="Leave out the questions of this many last answers. Left out: those of the "
        f"last {turn.DEFAULT_RECENT}, unless no other is left.",
    )
    precision: float = Field(
        turn.DEFAULT_PRECISION,
        ge=0,
        le=0.5,
        description="`placement` leaves a skill once its doubt is this small.",
    )
    length: int = Field(
        turn.DEFAULT_LENGTH, ge=1, description="`placement` asks this many questions at most."
    )
    since: int | None = Field(
        None, ge=0, description="For `placement`: the learner's `interactions` when it began."
    )
    at: At = None

    def wish(
        self,
        learner_id: str,
        strategy: Strategy,
        goal: Sequence[str],
        limit: int,
        candidates: Sequence[str],
        skip: Sequence[str],
        *,
        answering: bool = False,
    ) -> Wish:
        return Wish(
            learner_id,
            strategy,
            goal,
            limit,
            candidates=candidates,
            target=self.target,
            recent=self.recent,
            skip=skip,
            answering=answering,
            precision=self.precision,
            length=self.length,
            since=self.since,
            at=seconds(self.at),
        )


class RecommendationsQuery(_Options):
    strategy: Strategy = Field("target", description=_STRATEGY)
    skill: list[TextId] = Field([], max_length=MAX_FILTER_SKILLS, description=_GOAL)
    limit: int = Field(5, ge=1, le=_MAX_LIMIT, description=_LIMIT)
    question_id: list[TextId] = Field([], max_length=MAX_NAMED_QUESTIONS, description=_CANDIDATES)
    skip: list[TextId] = Field([], max_length=MAX_NAMED_QUESTIONS, description=_SKIP)


class Step(_Options):
    answer: dict[str, Any] | None = None
    strategy: Strategy = Field("learn", description=_STRATEGY)
    skills: list[Id] | None = Field(None, max_length=MAX_FILTER_SKILLS, description=_GOAL)
    limit: int = Field(1, ge=1, le=_MAX_LIMIT, description=_LIMIT)
    question_ids: list[Id] | None = Field(
        None, max_length=MAX_NAMED_QUESTIONS, description=_CANDIDATES
    )
    skip: list[Id] | None = Field(None, max_length=MAX_NAMED_QUESTIONS, description=_SKIP)


class Recommendation(shapes.QuestionPrediction):
    skills: list[str] = Field(examples=[["Fractions"]])
    skill: str | None = Field(
        description="The one that it was chosen for. Null under `target`.", examples=["Fractions"]
    )
    text: str | None = Field(examples=["What is 1/2 + 1/4?"])
    reason: str = Field(examples=["Mastery of Fractions is 64%, after 9 answers."])
    reason_code: str = Field(description="See the page on tutoring.", examples=["goal"])
    reason_values: dict[str, str | int | float] = Field(
        description="What an app needs to word the reason itself.",
        examples=[{"skill": "Fractions", "mastery": 0.64, "answers": 9, "status": "learning"}],
    )


class Recommendations(shapes.AboutLearner):
    strategy: Strategy
    skills: list[shapes.Skill] = Field(description="Those in play.")
    recommendations: list[Recommendation]
    done: bool = Field(description="Whether the strategy has nothing left to ask.")
    done_because: Ending | None = Field(description="Null until it is done.", examples=[None])


class Next(Recommendations):
    recorded: Acknowledgement | None


_query = QueryReader(RecommendationsQuery)


@router.get(
    _RECOMMENDATIONS,
    response_model=Recommendations,
    openapi_extra={"parameters": [LEARNER_PARAMETER, *_query.documented()]},
)
@open_to_tokens
async def read_recommendations(request: Request, caller: CallerDep) -> Response:
    """The next questions, best first."""
    learner_id, query = learner_in_path(request), _query(request)
    wish = query.wish(
        learner_id, query.strategy, query.skill, query.limit, query.question_id, query.skip
    )
    advised = await caller.service.adviser.advise(caller.course.tutor, wish, caller.sender)
    await _check_goal(caller, advised.learner.catalogue, wish.goal, "skill")
    return json_response(_shown(caller, wish, advised))


def _step_body() -> dict[str, Any]:
    """The answer is as for POST /interactions, whose learner the path names."""
    answer = TypeAdapter(SentAnswer).json_schema(ref_template="#/components/schemas/{model}")
    del answer["title"], answer["$defs"]
    answer["required"].remove("learner_id")
    schema = Step.model_json_schema()
    schema["properties"]["answer"] = {"anyOf": [answer, {"type": "null"}]}
    example = {"question_id": "q7", "correct": True, "event_id": "attempt-8842"}
    return {"schema": schema, "example": {"answer": example, "skills": ["Fractions"]}}


@router.post(
    _NEXT,
    response_model=Next,
    openapi_extra={
        "parameters": [LEARNER_PARAMETER],
        "requestBody": {"content": {"application/json": _step_body()}},
    },
)
@open_to_tokens
async def take_step(request: Request, caller: CallerDep) -> Response:
    """Record an answer, and give mastery and the next question.

    With an answer it needs the role `write`. With an `event_id` in that, it is safe to retry.
    """
    service, tutor, learner_id = caller.service, caller.course.tutor, learner_in_path(request)
    if query := request.scope["query_string"]:
        field = problems.field_name([query.partition(b"=")[0].decode(errors="replace")])
        detail = f"{field}: This route takes its options in the body, and none in its URL."
        raise InvalidError("invalid_field", detail, field)
    step = _step(await request.json() if await request.body() else {})
    wish = step.wish(
        learner_id,
        step.strategy,
        step.skills or (),
        step.limit,
        step.question_ids or (),
        step.skip or (),
        answering=step.answer is not None,
    )
    recorded, answered = None, None
    if step.answer is not None:
        caller.grant.check_role(Role.WRITE)
        answer = _answer(step.answer, request.path_params["learner_id"], learner_id)
        if caller.grant.learner_ids:
            known = await own_answers.known_questions(caller, [answer])
            answer = own_answers.as_own(caller, answer, known, ("answer",))
        # Before the answer is stored, so that a refusal means that nothing was.
        new = [name for name in wish.goal if name not in answer.skills]
        await _check_goal(caller, tutor.last_catalogue(), new, "skills")
        sent = Submission([answer], False)
        (receipt,) = await service.dispatcher.record(caller.course.ref, sent, caller.sender)
        recorded, answered = acknowledge(answer, receipt, ("answer",), False), answer.question_id
    advised = await service.adviser.advise(tutor, wish, caller.sender)
    if not recorded:
        await _check_goal(caller, advised.learner.catalogue, wish.goal, "skills")
    return json_response({"recorded": recorded} | _shown(caller, wish, advised, answered))


FAST = (
    FastRoute("GET", _RECOMMENDATIONS, _ROLE, read_recommendations),
    FastRoute("POST", _NEXT, _ROLE, take_step),
)


def _step(body: object) -> Step:
    try:
        return Step.model_validate(body)
    except ValidationError as error:
        fault = error.errors()[0]
        raise problems.invalid(fault, fault["loc"]) from None


def _answer(sent: dict[str, Any], as_written: str, learner_id: str) -> Answer:
    try:
        answer = parse_answer({"learner_id": as_written} | sent)
    except ValidationError as error:
        fault = error.errors()[0]
        raise problems.invalid(fault, ("answer", *fault["loc"])) from None
    if answer.learner_id != learner_id:
        detail = "answer.learner_id: This is not the learner in the path; leave it out."
        raise InvalidError("invalid_field", detail, "answer.learner_id")
    return answer


async def _check_goal(
    caller: Caller, catalogue: Catalogue | None, goal: Sequence[str], field: str
) -> None:
    """SQL is asked only about a goal that the catalogue at hand does not have."""
    if not all(catalogue and catalogue.has_skill(name) for name in goal):
        check = caller.course.tutor.check_goal
        await caller.service.lanes.learner.run(caller.sender, lambda: check(goal, field))


def _shown(
    caller: Caller, wish: Wish, advised: Advised, answered: str | None = None
) -> dict[str, object]:
    """The fields of `Recommendations`."""
    learner, (recommendations, in_play, ending, _), texts = advised
    if caller.grant.registration_id and caller.grant.learner_ids:
        texts = {}  # The LMS decides which questions its learners see, and when.
    tags = learner.catalogue.counted_under(answered) if answered else ()
    asked = chain.from_iterable(counted_under(each.question.skills) for each in recommendations)
    names = list(dict.fromkeys(chain(wish.goal, in_play[: turn.MAX_IN_PLAY], tags, asked)))
    return shapes.about(wish.learner_id, learner.model, learner.interactions) | {
        "strategy": wish.strategy,
        "skills": shapes.skills(learner, names, wish.at),
        "recommendations": [
            {
                "question_id": name,
                "probability": probability,
                "known": learner.model.knows(str(name)),
                "skills": skills,
                "skill": skill,
                "text": texts.get(str(name)),
                "reason": reason.sentence,
                "reason_code": reason.code,
                "reason_values": reason.values,
            }
            for (name, skills), probability, skill, reason in recommendations
        ],
        "done": not recommendations,
        "done_because": None if recommendations else ending,
    }
