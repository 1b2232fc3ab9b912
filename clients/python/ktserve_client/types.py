"""Requests and replies, which are plain dicts. Times in replies are ISO 8601 text."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NotRequired, Required, TypedDict
from uuid import UUID

Id = str | int | UUID
Time = datetime | str
Strategy = Literal["learn", "placement", "review", "target", "weakest"]
Ending = Literal[
    "goal mastered",
    "precision reached",
    "length reached",
    "nothing due",
    "enough for now",
    "no question left",
]
QuestionStatus = Literal["retired", "void"]
RegradeTarget = Literal["right", "wrong", "inverted", "original"]


class AnswerDetails(TypedDict, total=False):
    score: float | None
    duration_seconds: float | None
    hints: int | None
    event_id: Id | None
    timestamp: Time | None
    skills: Sequence[str] | None
    metadata: Mapping[str, Any] | None


class Answer(AnswerDetails, total=False):
    """It needs `correct`, `score` or both."""

    question_id: Required[Id]
    correct: bool | None


class Interaction(Answer):
    learner_id: Id


class NextOptions(TypedDict, total=False):
    strategy: Strategy
    skills: Sequence[str] | None
    question_ids: Sequence[Id] | None
    limit: int
    target: float
    recent: int | None
    skip: Sequence[Id] | None
    precision: float
    length: int
    since: int | None
    at: Time | None


class QuestionChange(TypedDict, total=False):
    question_id: Required[Id]
    skills: Sequence[str]
    text: str | None
    retired: bool
    void: bool
    options: int | None
    difficulty: float | None


class NewResult(TypedDict, total=False):
    learner_id: Required[Id]
    event_id: Required[Id]
    correct: bool
    score: float


class SentSkill(TypedDict, total=False):
    skill: Required[str]
    prerequisites: Sequence[str]
    threshold: float | None


class Rejection(TypedDict):
    code: str
    detail: str
    field: str | None


class Acknowledgement(TypedDict):
    event_id: str | None
    learner_id: str | None
    status: Literal["recorded", "duplicate", "rejected"]
    interactions: int | None
    error: NotRequired[Rejection | None]


class AboutLearner(TypedDict):
    learner_id: str
    interactions: int
    model_version: str
    estimates: int | None
    granularity: Literal["question", "skill"]


class QuestionPrediction(TypedDict):
    question_id: str
    probability: float
    known: bool


class Predictions(AboutLearner):
    predictions: list[QuestionPrediction]


class Skill(TypedDict):
    skill: str
    mastery: float
    low: float
    high: float
    answers: int
    questions: int
    right: int
    status: Literal["too little evidence", "struggling", "learning", "mastered"]
    threshold: float
    mastered_at: str | None
    due_at: str | None
    stuck: bool
    inferred: bool


class Skills(AboutLearner):
    skills: list[Skill]


class ScheduledQuestion(TypedDict):
    question_id: str
    due_at: str


class Reviews(AboutLearner):
    scheduled: int
    due: int
    questions: list[ScheduledQuestion]


class Recommendation(QuestionPrediction):
    skills: list[str]
    skill: str | None
    text: str | None
    reason: str
    reason_code: str
    reason_values: dict[str, str | int | float]


class Next(Skills):
    recorded: Acknowledgement | None
    strategy: Strategy
    recommendations: list[Recommendation]
    done: bool
    done_because: Ending | None


class StoredInteraction(TypedDict):
    event_id: str
    question_id: str
    correct: bool
    regraded: bool
    void: bool
    score: float | None
    duration_seconds: float | None
    hints: int | None
    timestamp: str | None
    received_at: str
    skills: list[str]
    metadata: dict[str, Any] | None


class LearnerInteraction(StoredInteraction):
    learner_id: str
    name: str | None


class Regraded(TypedDict):
    question_id: str
    regraded: int
    learners: int


class Amended(TypedDict):
    event_id: str
    learner_id: str
    status: Literal["regraded", "withdrawn"]
    interactions: int


class Identity(TypedDict):
    learner_id: str
    aliases: list[str]
    interactions: int


class Token(TypedDict):
    token: str
    expires_at: str


class Erasure(TypedDict):
    learner_id: str
    erased: int


class ListedLearner(TypedDict):
    learner_id: str
    name: str | None
    interactions: int


class Named(TypedDict):
    learners: int
    changed: int


class Question(TypedDict):
    question_id: str
    skills: list[str]
    text: str | None
    retired: bool
    void: bool
    options: int | None
    difficulty: float | None


class Upserted(TypedDict):
    questions: int


class SkillRenamed(TypedDict):
    skill: str
    merged: bool
    questions: int


class SkillsUpserted(TypedDict):
    skills: int


class Group(TypedDict):
    group_id: str
    learner_ids: list[str]


class Course(TypedDict):
    course_id: str
    name: str | None
    learn: bool
    retention: float
    flashcards: bool | None
    created_at: str


Role = Literal["send", "read", "write", "admin"]


class Key(TypedDict):
    key_id: str
    role: Role
    name: str | None
    courses: list[str] | None
    groups: list[str] | None
    made_by: str | None
    created_at: str
    revoked_at: str | None


class NewKey(Key):
    key: str


class Keys(TypedDict):
    keys: list[Key]


class _Lms(TypedDict):
    issuer: str
    client_id: str
    deployment_id: str
    login_url: str
    keys_url: str
    token_url: str


class NewRegistration(_Lms, total=False):
    name: str
    site_url: str
    id_claim: str


class Registration(_Lms):
    registration_id: str
    name: str | None
    site_url: str | None
    id_claim: str | None
    created_at: str


class Registrations(TypedDict):
    registrations: list[Registration]


class PairedLearner(TypedDict):
    learner_id: str
    name: str | None
    interactions: int


class Pair(TypedDict):
    learner: PairedLearner
    other: PairedLearner
    matched_by: str


class Pairs(TypedDict):
    pairs: list[Pair]


class MergedPairs(TypedDict):
    merged: int


class Import(TypedDict):
    import_id: str
    name: str | None
    format: str | None
    started_at: str | None
    actor: str | None
    status: Literal["unfinished", "done", "undoing", "undone"]
    undoable: bool
    answers: int
    learners: int
    questions: int
    regraded: int
    retimed: int
    withdrawn: int
    edits: int
    names: int
    shared: int


class Imports(TypedDict):
    imports: list[Import]
