"""When a learner's flashcards are due."""

from datetime import datetime
from itertools import islice
from typing import Annotated

from fastapi import Query, Response
from pydantic import BaseModel, Field

from app.answers.fields import TextId, seconds
from app.api import shapes
from app.api.bodies import json_response
from app.api.guard import LEARNER_TURN, CourseDep, LearnerId, course_router, open_to_tokens
from app.api.paging import MAX_PAGE
from app.api.routes.predictions import MAX_NAMED_QUESTIONS
from app.api.routes.tutoring import SkillsQuery
from app.auth.roles import Role
from app.storage.catalogue import questions
from tutoring.deck import Deck

router = course_router(Role.READ, "learners")


class ReviewsQuery(SkillsQuery):
    question_id: list[TextId] = Field(
        [], max_length=MAX_NAMED_QUESTIONS, description="Only these questions."
    )
    limit: int = Field(100, ge=1, le=MAX_PAGE, description="How many questions to give.")


class ScheduledQuestion(BaseModel):
    question_id: str = Field(examples=["q7"])
    due_at: datetime


class Reviews(shapes.AboutLearner):
    scheduled: int = Field(description="How many questions have a date.", examples=[120])
    due: int = Field(description="How many of them are due. They come first.", examples=[14])
    questions: list[ScheduledQuestion] = Field(description="Failed ones, and then by date.")


@router.get(
    "/learners/{learner_id:id}/reviews", response_model=Reviews, dependencies=[LEARNER_TURN]
)
@open_to_tokens
def read_reviews(
    course: CourseDep, learner_id: LearnerId, query: Annotated[ReviewsQuery, Query()]
) -> Response:
    """When each flashcard is due. It is empty where only skills are reviewed."""
    course.database.read(questions.check_skills, query.skill)
    learner, at = course.tutor.learner(learner_id), seconds(query.at)
    deck = Deck(learner.memories, learner.catalogue, query.skill, query.question_id)
    found = {
        "scheduled": len(deck),
        "due": deck.count_due(learner.now if at is None else at),
        "questions": [
            {"question_id": card.question_id, "due_at": shapes.moment(card.due_at)}
            for card in islice(deck, query.limit)
        ],
    }
    return json_response(shapes.about(learner_id, learner.model, learner.interactions) | found)
