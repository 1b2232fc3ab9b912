"""Statements that are repeats, although they were stored or erased under other ids.

A learner's id changes when platforms are merged. Under schema 0001 no account's id had a prefix.
"""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Executable, select

from app.answers.answer import Answer
from app.storage.connection.bulk import Bulk, BulkStatement, one_of
from app.storage.connection.course import CourseConnection
from app.storage.log import aliases
from app.storage.log.former_spellings import digests
from app.storage.privacy import tombstones
from app.storage.schema import in_course, interactions, learners
from ingest.derived_ids import is_derived, may_be_one
from ingest.platforms import Platforms

_i, _l = interactions.c, learners.c

Keys = set[tuple[str, str]]  # learner ids and event ids


@BulkStatement
def _select_alike(bulk: Bulk) -> Executable:
    return (
        select(_l.learner_id, _i.digest, _i.event_id)
        .join_from(learners, interactions, _i.learner == _l.surrogate)
        .where(in_course(learners, interactions))
        .where(_l.learner_id.in_(bulk.rows(_l.learner_id)))
        .where(one_of(_i.digest, bulk.rows(_i.digest, name="digests")))
    )


def under_other_learner_ids(
    connection: CourseConnection, platforms: Platforms, answers: Sequence[Answer]
) -> Keys:
    """Those that were erased under a former id, or are stored under the account's bare name."""
    merged = [
        (answer.key, answer._replace(learner_id=learner_id, as_sent=None))
        for answer in answers
        for learner_id in platforms.former_ids(answer.learner_id)
    ]
    bare = [
        (answer.key, answer._replace(learner_id=name, as_sent=None))
        for answer in answers
        if (name := platforms.without_prefix(answer.learner_id))
    ]
    former = merged + bare if connection.course.old_marks else merged
    erased = tombstones.erased_answers(connection, [old for _, old in former]) if former else ()
    present = aliases.present_ids(connection, {old.learner_id for _, old in bare})
    bare = [(key, old.under(present.get(old.learner_id, old.learner_id))) for key, old in bare]
    stored = _alike(connection, [old for _, old in bare])
    return {key for key, old in former if old in erased} | {
        key
        for key, old in bare
        for each in digests(old)
        for other in stored[old.learner_id, each.core]
        # A derived id holds its platform, so another one is another platform's.
        if other == old.event_id or (is_derived(old.event_id) and not is_derived(other))
    }


def under_other_event_ids(connection: CourseConnection, answers: Sequence[Answer]) -> Keys:
    """Of the answers with derived ids, those whose question, time and result the learner has.

    Such an answer may have been stored under a random id, a file's, or another address's.
    """
    derived = [answer for answer in answers if is_derived(answer.event_id)]
    stored = _alike(connection, derived)
    repeats = set()
    for answer in derived:
        for each in digests(answer):
            alike, event_id = stored[answer.learner_id, each.core], answer.event_id
            if event_id not in alike and any(may_be_one(event_id, other) for other in alike):
                repeats.add(answer.key)
            else:
                alike.append(event_id)
    return repeats


def _alike(
    connection: CourseConnection, answers: Sequence[Answer]
) -> defaultdict[tuple[str, int], list[str]]:
    """The stored event ids with these answers' content, by learner id and digest."""
    stored: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
    if answers:
        cores = Bulk.parameter([each.core] for answer in answers for each in digests(answer))
        names = zip({answer.learner_id for answer in answers})
        for learner_id, core, event_id in _select_alike(connection, names, digests=cores):
            stored[learner_id, core].append(event_id)
    return stored
