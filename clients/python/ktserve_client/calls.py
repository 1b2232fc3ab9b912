"""The API's calls, which both clients make into methods. `prefix` is the course's path."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Unpack
from uuid import uuid4

from ktserve_client import types
from ktserve_client.types import Id, Time
from ktserve_client.wire import Call, Pages, given, segment


def _with_event_id(answer: Mapping[str, object]) -> dict[str, object]:
    """The service counts an event id once, which makes a retry safe."""
    return {"event_id": uuid4().hex, **given(**answer)}


def _learner(prefix: str, learner_id: Id) -> str:
    return f"{prefix}/learners/{segment(learner_id)}"


def record(
    prefix: str,
    /,
    learner_id: Id,
    question_id: Id,
    correct: bool | None = None,
    **details: Unpack[types.AnswerDetails],
) -> Call[types.Acknowledgement]:
    """Record an answer. With a `score`, `correct` may be left out."""
    answer = {"learner_id": learner_id, "question_id": question_id, "correct": correct, **details}
    return Call("POST", f"{prefix}/interactions", body=_with_event_id(answer))


def record_many(
    prefix: str, /, answers: Iterable[types.Interaction], *, partial: bool = False
) -> Call[list[types.Acknowledgement]]:
    """Record up to 1,000 answers: all or nothing, or with `partial` the good ones."""
    body = [_with_event_id(answer) for answer in answers]
    return Call("POST", f"{prefix}/interactions", {"partial": partial}, body)


def next_step(
    prefix: str,
    /,
    learner_id: Id,
    answer: types.Answer | None = None,
    **options: Unpack[types.NextOptions],
) -> Call[types.Next]:
    """Record the last answer, if there is one, and get mastery and the next question."""
    step = given(answer=None if answer is None else _with_event_id(answer), **options)
    return Call("POST", f"{_learner(prefix, learner_id)}/next", body=step)


def predictions(
    prefix: str, /, learner_id: Id, question_ids: Sequence[Id], *, at: Time | None = None
) -> Call[types.Predictions]:
    """The learner's chance on each of these questions, in their order."""
    if len(question_ids) == 0:  # The service would reply with a page of the catalogue.
        raise ValueError("question_ids is empty. For every question, call all_predictions.")
    query = {"question_id": question_ids, "at": at}
    return Call("GET", f"{_learner(prefix, learner_id)}/predictions", query)


def all_predictions(
    prefix: str,
    /,
    learner_id: Id,
    *,
    skills: Sequence[str] = (),
    at: Time | None = None,
    page_size: int | None = None,
) -> Pages[types.QuestionPrediction]:
    """The learner's chance on every question, or on those with any of these skills."""
    query = {"skill": skills, "at": at, "limit": page_size}
    return Pages("predictions", Call("GET", f"{_learner(prefix, learner_id)}/predictions", query))


def mastery(
    prefix: str, /, learner_id: Id, skills: Sequence[str] = (), *, at: Time | None = None
) -> Call[types.Skills]:
    """The learner's mastery of every skill, or of these."""
    return Call("GET", f"{_learner(prefix, learner_id)}/skills", {"skill": skills, "at": at})


def reviews(
    prefix: str,
    /,
    learner_id: Id,
    question_ids: Sequence[Id] = (),
    *,
    skills: Sequence[str] = (),
    limit: int | None = None,
    at: Time | None = None,
) -> Call[types.Reviews]:
    """When the learner's flashcards are due, the most urgent first."""
    query = {"question_id": question_ids, "skill": skills, "limit": limit, "at": at}
    return Call("GET", f"{_learner(prefix, learner_id)}/reviews", query)


def answers(
    prefix: str, /, learner_id: Id, *, newest_first: bool = False, page_size: int | None = None
) -> Pages[types.StoredInteraction]:
    """The learner's answers."""
    query = {"order": "newest" if newest_first else "oldest", "limit": page_size}
    path = f"{_learner(prefix, learner_id)}/interactions"
    return Pages("interactions", Call("GET", path, query))


def regrade(
    prefix: str,
    /,
    learner_id: Id,
    event_id: Id,
    correct: bool | None = None,
    *,
    score: float | None = None,
) -> Call[types.Amended]:
    """Change an answer's result."""
    path = f"{_learner(prefix, learner_id)}/interactions/{segment(event_id)}"
    return Call("PATCH", path, body=given(correct=correct, score=score))


def withdraw(prefix: str, /, learner_id: Id, event_id: Id) -> Call[types.Amended]:
    """Take an answer back for good."""
    return Call("DELETE", f"{_learner(prefix, learner_id)}/interactions/{segment(event_id)}")


def merge(prefix: str, /, learner_id: Id, into: Id) -> Call[types.Identity]:
    """Move the learner's answers and groups to another. The old id goes on working."""
    return Call("POST", f"{_learner(prefix, learner_id)}/merge", body={"into": into})


def unmerge(prefix: str, /, learner_id: Id) -> Call[types.Identity]:
    """Undo the merge of this id."""
    return Call("POST", f"{_learner(prefix, learner_id)}/unmerge")


def token(
    prefix: str, /, learner_id: Id, *, seconds: int | None = None, write: bool | None = None
) -> Call[types.Token]:
    """A token that reads this learner alone, and with `write` records their answers."""
    body = given(seconds=seconds, write=write)
    return Call("POST", f"{_learner(prefix, learner_id)}/token", body=body)


def erase(prefix: str, /, learner_id: Id) -> Call[types.Erasure]:
    """Erase the learner from this course."""
    return Call("DELETE", _learner(prefix, learner_id))


def learners(
    prefix: str,
    /,
    *,
    group: Id | None = None,
    search: str | None = None,
    page_size: int | None = None,
) -> Pages[types.ListedLearner]:
    """The course's learners or a group's, with their names. `search` looks in names and ids."""
    query = {"group": group, "search": search, "limit": page_size}
    return Pages("learners", Call("GET", f"{prefix}/learners", query))


def put_names(
    prefix: str, /, names: Mapping[str, str | None] | Mapping[int, str | None]
) -> Call[types.Named]:
    """Set up to 10,000 learners' names, by their ids. None clears one."""
    body = [{"learner_id": learner_id, "name": name} for learner_id, name in names.items()]
    return Call("PUT", f"{prefix}/learners", body=body)


def questions(
    prefix: str,
    /,
    *,
    skills: Sequence[str] = (),
    statuses: Sequence[types.QuestionStatus] = (),
    page_size: int | None = None,
) -> Pages[types.Question]:
    """The catalogue, or its questions with any of these skills and any of these statuses."""
    query = {"skill": skills, "status": statuses, "limit": page_size}
    return Pages("questions", Call("GET", f"{prefix}/questions", query))


def put_questions(
    prefix: str, /, questions: Iterable[types.QuestionChange]
) -> Call[types.Upserted]:
    """Add or change questions. A field that is left out stays as it is."""
    return Call("PUT", f"{prefix}/questions", body=list(questions))


def question_answers(
    prefix: str, /, question_id: Id, *, group: Id | None = None, page_size: int | None = None
) -> Pages[types.LearnerInteraction]:
    """Everyone's answers to the question, or a group's."""
    path = f"{prefix}/questions/{segment(question_id)}/interactions"
    return Pages("interactions", Call("GET", path, {"group": group, "limit": page_size}))


def regrade_question(
    prefix: str, /, question_id: Id, to: types.RegradeTarget | Iterable[types.NewResult]
) -> Call[types.Regraded]:
    """Regrade all its answers, or those listed. `inverted` is sent once, as a repeat undoes it."""
    path = f"{prefix}/questions/{segment(question_id)}/regrade"
    body = {"to": to} if isinstance(to, str) else list(to)
    return Call("POST", path, body=body, repeatable=body != {"to": "inverted"})


def delete_question(prefix: str, /, question_id: Id) -> Call[None]:
    """Delete a question that has no answers left."""
    return Call("DELETE", f"{prefix}/questions/{segment(question_id)}")


def put_skills(prefix: str, /, skills: Iterable[types.SentSkill]) -> Call[types.SkillsUpserted]:
    """Set the prerequisites and thresholds of skills."""
    return Call("PUT", f"{prefix}/skills", body=list(skills))


def rename_skill(prefix: str, /, old: str, new: str) -> Call[types.SkillRenamed]:
    """Rename a skill, with its prerequisites and threshold. Onto an existing skill, it merges."""
    body = {"from": old, "to": new}
    return Call("POST", f"{prefix}/skills/rename", body=body, repeatable=False)


def put_group(prefix: str, /, group_id: Id, learner_ids: Sequence[Id]) -> Call[types.Group]:
    """Make a class, or replace its members."""
    return Call("PUT", f"{prefix}/groups/{segment(group_id)}", body={"learner_ids": learner_ids})


def put_course(
    prefix: str,
    /,
    *,
    name: str | None = None,
    learn: bool | None = None,
    retention: float | None = None,
    flashcards: bool | None = None,
    copy_from: Id | None = None,
) -> Call[types.Course]:
    """Make the client's course, perhaps as a copy, or change it. It needs an admin key."""
    source = None if copy_from is None else str(copy_from)
    body = given(
        name=name, learn=learn, retention=retention, flashcards=flashcards, copy_from=source
    )
    return Call("PUT", prefix or "/courses/default", body=body)


def create_key(
    _: str,
    /,
    role: types.Role,
    *,
    name: str | None = None,
    courses: Sequence[Id] | None = None,
    all_courses: bool = False,
    groups: Sequence[Id] | None = None,
) -> Call[types.NewKey]:
    """Make a key. A service with several courses needs `courses` or `all_courses`. Sent once."""
    body = given(role=role, name=name, courses=courses, all_courses=all_courses, groups=groups)
    return Call("POST", "/admin/keys", body=body, repeatable=False)


def list_keys(_: str, /) -> Call[types.Keys]:
    """The keys that lie wholly within this key's courses, oldest first."""
    return Call("GET", "/admin/keys")


def revoke_key(_: str, /, key_id: str, *, cascade: bool = False) -> Call[None]:
    """With `cascade`, also the keys that it made, and theirs in turn."""
    return Call("DELETE", f"/admin/keys/{segment(key_id)}", {"cascade": cascade})


def register_lms(
    prefix: str, /, **registration: Unpack[types.NewRegistration]
) -> Call[types.Registration]:
    """Let an LMS open the course by LTI 1.3. It is sent once, as a repeat would be a 409."""
    return Call("POST", f"{prefix}/admin/lti", body=registration, repeatable=False)


def registrations(prefix: str, /) -> Call[types.Registrations]:
    """The LMSs that may open the course, oldest first."""
    return Call("GET", f"{prefix}/admin/lti")


def remove_lms(prefix: str, /, registration_id: str) -> Call[None]:
    """Refuse an LMS's launches, and end their sessions. Sent once, as a repeat would be a 404."""
    return Call("DELETE", f"{prefix}/admin/lti/{segment(registration_id)}", repeatable=False)


def pairs(prefix: str, /) -> Call[types.Pairs]:
    """The ids that a roster shows to be one person."""
    return Call("GET", f"{prefix}/admin/pairs")


def merge_pairs(prefix: str, /, pairs: Iterable[types.Pair]) -> Call[types.MergedPairs]:
    """Merge these of the listed pairs, all or none. Sent once, as a repeat would be a 409."""
    chosen = [
        {"learner_id": pair["learner"]["learner_id"], "other_id": pair["other"]["learner_id"]}
        for pair in pairs
    ]
    return Call("POST", f"{prefix}/admin/pairs/merge", body={"pairs": chosen}, repeatable=False)


def imports(prefix: str, /) -> Call[types.Imports]:
    """The course's imports, newest first, each with what its undo would take."""
    return Call("GET", f"{prefix}/admin/imports")


def undo_import(prefix: str, /, import_id: str) -> Call[types.Import]:
    """Take back what an import added and changed. It is sent once, as a repeat would be a 404."""
    return Call("DELETE", f"{prefix}/admin/imports/{segment(import_id)}", repeatable=False)


def request(
    prefix: str, /, method: str, path: str, body: object = None, **query: object
) -> Call[Any]:
    """Any other JSON route of the course. A POST is sent only once, as it may not be repeatable."""
    path = f"{prefix}/{path.removeprefix('/')}"
    return Call(method, path, query, body, repeatable=method.upper() != "POST")
