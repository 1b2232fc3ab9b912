"""How an answer may have been spelt when a digest or a mark of it was made.

Under schema 0001 ids were kept as they were sent. A hash cannot be respelt, so a repeat is tried in
the spelling that it comes in, and in the usual others.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import product

from sqlalchemy import Executable, select

from app.answers import tags
from app.answers.answer import Answer, Digest, Spelling, digest, displaced_id
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.log.imported import StoredAnswer
from app.storage.schema import in_course, interactions, learners
from models.spelling import decomposed

_i, _l = interactions.c, learners.c


def as_sent(answer: Answer) -> Spelling:
    return answer.as_sent or answer.spelling()


def _decomposed(answer: Answer) -> Spelling:
    learner_id, event_id = map(decomposed, answer.key)
    return Spelling(
        learner_id,
        event_id,
        decomposed(answer.question_id),
        tags.tidy(map(decomposed, answer.skills)),
    )


WAYS: tuple[Callable[[Answer], Spelling], ...] = (Answer.spelling, as_sent, _decomposed)


def variants(answer: Answer, learner_ids: frozenset[str]) -> Iterator[Answer]:
    """With each of these learner ids, and each spelling of its event id and its question."""
    spellings = [way(answer) for way in WAYS]
    events, questions = {s.event_id for s in spellings}, {s.question_id for s in spellings}
    for learner_id, event_id, question_id in product(learner_ids, events, questions):
        yield answer._replace(learner_id=learner_id, event_id=event_id, question_id=question_id)


def digests(answer: Answer) -> set[Digest]:
    spellings = [way(answer) for way in WAYS]
    questions, skills = {s.question_id for s in spellings}, {s.skills for s in spellings}
    forms = [answer._replace(question_id=q, skills=s) for q, s in product(questions, skills)]
    if answer.from_statement:  # Schema 0001 kept neither its score nor its duration.
        forms += [each._replace(score=None, duration_seconds=None) for each in forms]
    return set(map(digest, forms))


def stored_respelt(
    answer: Answer, core: int, stored: Mapping[str, StoredAnswer]
) -> StoredAnswer | None:
    """The answer that a file's row is, if its id or digest was made of another spelling."""
    plain = answer.question_id.isascii() and not answer.as_sent
    for old, _ in () if plain and answer.event_id not in stored else digests(answer):
        made = answer.event_id.replace(f":{core % 2**64:016x}:", f":{old % 2**64:016x}:")
        for event_id in (answer.event_id, made, displaced_id(answer.event_id, old)):
            if event_id in stored and stored[event_id].digest in (old, core):
                return stored[event_id]
    return None


@BulkStatement
def _select_digests(bulk: Bulk) -> Executable:
    sent = bulk.rows(_l.learner_id, _i.event_id).subquery()
    # Subqueries, as a join reads all of a learner's answers for each event id.
    named = select(_l.surrogate).where(in_course(learners), _l.learner_id == sent.c.learner_id)
    learner = named.correlate(sent).scalar_subquery()
    own = in_course(interactions), _i.learner == learner, _i.event_id == sent.c.event_id
    stored = (select(each).where(*own).scalar_subquery() for each in (_i.digest, _i.extras_digest))
    return select(sent, *stored)


def repeats(
    connection: CourseConnection,
    answers: Iterable[Answer],
    stored: Mapping[tuple[str, str], Digest],
) -> set[Answer]:
    """Of the answers whose digest differs from the stored one, those that match it once respelt."""
    differing = [
        (answer, (answer.learner_id, displaced_id(answer.event_id, each.core)), each)
        for answer in answers
        if answer.key in stored and not stored[answer.key].agrees_with(digest(answer))
        for each in digests(answer)
    ]
    if not differing:
        return set()
    rows = _select_digests(connection, {key for _, key, _ in differing})
    displaced = {(row[0], row[1]): Digest(*row[2:]) for row in rows if row[2] is not None}
    return {
        answer
        for answer, key, each in differing
        if stored[answer.key].agrees_with(each)
        or (key in displaced and displaced[key].agrees_with(each))
    }
