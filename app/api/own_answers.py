"""What a learner's token may record: their own answers, which leave the catalogue as it is."""

from collections.abc import Collection, Iterable, Sequence

from app.answers.answer import Answer
from app.api import problems
from app.api.guard import Caller
from app.errors import ForbiddenError, ServiceError
from app.storage.catalogue import questions


async def known_questions(caller: Caller, items: Sequence[object]) -> Collection[str]:
    """Of those that the answers among the items are to."""
    named = {item.question_id for item in items if isinstance(item, Answer)}
    read, lane = caller.course.database.read, caller.service.lanes.checks
    return await lane.run(caller.sender, lambda: read(questions.skills_of, named))


def as_own(
    caller: Caller, answer: Answer, known: Collection[str], place: Sequence[int | str]
) -> Answer:
    """Without its skills, which would tag a question that has none."""
    caller.grant.check_own(answer.learner_id, problems.field_name((*place, "learner_id")))
    if answer.question_id not in known:
        field = problems.field_name((*place, "question_id"))
        detail = f"{field}: A learner's token cannot add a question. Add it with PUT /questions."
        raise ForbiddenError("outside_catalogue", detail, field)
    return answer._replace(skills=(), as_sent=answer.as_sent and answer.as_sent._replace(skills=()))


async def checked(
    caller: Caller,
    items: Sequence[Answer | ServiceError],
    places: Iterable[Sequence[int]],
    partial: bool,
) -> list[Answer | ServiceError]:
    """With `partial`, a refusal takes its answer's place."""
    known, found = await known_questions(caller, items), list[Answer | ServiceError]()
    for item, place in zip(items, places, strict=True):
        try:
            found.append(as_own(caller, item, known, place) if isinstance(item, Answer) else item)
        except ForbiddenError as refusal:
            if not partial:
                raise
            found.append(refusal)
    return found
