"""Writing answers to the log: each once, in order, and many submissions in one transaction."""

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter
from typing import Literal, NamedTuple

from sqlalchemy import Connection, Executable, insert, select

from app.clock import to_seconds
from app.storage import learners, questions, tags
from app.storage.answers import Answer, Digest, digest
from app.storage.bulk import Bulk, BulkStatement
from app.storage.learners import Head, Learner
from app.storage.schema import interactions
from app.storage.tags import Skills
from models.interface import Interaction

_i = interactions.c

# `conflict`: the event id is taken by other content. `withheld`: the answer is sound, but came
# in an all-or-nothing submission with a conflict.
Status = Literal["recorded", "duplicate", "conflict", "withheld"]


class Submission(NamedTuple):
    answers: Sequence[Answer]
    partial: bool = False


class Receipt(NamedTuple):
    status: Status
    interactions: int  # the learner's count once this answer was dealt with


class Change(NamedTuple):
    """What a transaction did to one learner's log."""

    before: Head
    after: Head
    appended: list[Interaction] | None  # None if an answer went in before the end


class Recorded(NamedTuple):
    receipts: list[list[Receipt]]  # by submission and answer
    changes: list[Change]


class _Placed(NamedTuple):
    order_key: int
    arrival: int
    answer: Answer
    digest: Digest


_Seen = dict[tuple[int, str], Digest]  # by surrogate and event id


@BulkStatement
def _select_digests(bulk: Bulk) -> Executable:
    given = bulk.rows(_i.learner, _i.event_id).subquery()
    match = (_i.learner == given.c.learner) & (_i.event_id == given.c.event_id)
    return select(_i.learner, _i.event_id, _i.digest, _i.extras_digest).join(given, match)


@BulkStatement
def _insert(bulk: Bulk) -> Executable:
    return insert(interactions).from_select(_i.keys(), bulk.rows(*_i))


def record(connection: Connection, submissions: Sequence[Submission], now: int) -> Recorded:
    """Store the submissions, in turn. One that is refused leaves the others as they are."""
    answers = [answer for submission in submissions for answer in submission.answers]
    locked = learners.lock(connection, (answer.learner_id for answer in answers))
    before = {name: (row.head(), row.last_order_key) for name, row in locked.items()}
    seen = _stored_digests(connection, answers, locked)

    placed: list[_Placed] = []
    receipts = [_admit(submission, locked, seen, placed, now) for submission in submissions]

    frozen = _freeze_tags(connection, [entry.answer for entry in placed])
    added: dict[str, list[tuple[int, Interaction]]] = defaultdict(list)
    rows = []
    for (order_key, arrival, answer, (core, extras)), skills in zip(placed, frozen, strict=True):
        learner_id, event_id, question_id, correct, answered_at = answer[:5]
        place = (locked[learner_id].surrogate, event_id, order_key, arrival)
        content = (question_id, tags.encode(skills), correct, answered_at, now, answer.metadata)
        rows.append((*place, *content, core, extras))
        step = Interaction(question_id, skills, correct, to_seconds(answered_at))
        added[learner_id].append((order_key, step))
    if rows:
        _insert(connection, rows)
    learners.save(connection, (locked[learner_id] for learner_id in added), locked.values())

    changes = []
    for learner_id, steps in added.items():
        head, last_order_key = before[learner_id]
        steps.sort(key=itemgetter(0))
        appended = [step for _, step in steps] if steps[0][0] >= last_order_key else None
        changes.append(Change(head, locked[learner_id].head(), appended))
    return Recorded(receipts, changes)


def _stored_digests(
    connection: Connection, answers: Sequence[Answer], locked: dict[str, Learner]
) -> _Seen:
    keys = [
        (learner.surrogate, answer.event_id)
        for answer in answers
        if (learner := locked[answer.learner_id]).arrivals
    ]
    rows = _select_digests(connection, keys).all() if keys else []
    return {(learner, event_id): Digest(core, extras) for learner, event_id, core, extras in rows}


def _admit(
    submission: Submission, locked: dict[str, Learner], seen: _Seen, placed: list[_Placed], now: int
) -> list[Receipt]:
    """Judge a submission, and give each answer that is new its place in its learner's log."""
    new: _Seen = {}
    verdicts: list[tuple[Status, Learner, Digest]] = []
    refused = False
    for answer in submission.answers:
        learner = locked[answer.learner_id]
        key, sent = (learner.surrogate, answer.event_id), digest(answer)
        first = seen.get(key) or new.get(key)
        if first is None:
            new[key] = sent
            verdicts.append(("recorded", learner, sent))
        elif first.agrees_with(sent):
            verdicts.append(("duplicate", learner, sent))
        else:
            verdicts.append(("conflict", learner, sent))
            refused = not submission.partial
    if refused:
        return [
            Receipt("conflict" if status == "conflict" else "withheld", learner.interactions)
            for status, learner, _ in verdicts
        ]

    seen.update(new)
    receipts = []
    for answer, (status, learner, sent) in zip(submission.answers, verdicts, strict=True):
        if status == "recorded":
            order_key = answer.order_key if answer.answered_at is None else answer.answered_at
            if order_key is None:
                order_key = max(now, learner.last_order_key)
            learner.interactions += 1
            learner.arrivals += 1
            learner.last_order_key = max(order_key, learner.last_order_key)
            learner.last_received_at = now
            placed.append(_Placed(order_key, learner.arrivals, answer, sent))
        receipts.append(Receipt(status, learner.interactions))
    return receipts


def _freeze_tags(connection: Connection, answers: Sequence[Answer]) -> list[Skills]:
    """The tags that each answer counts with: the catalogue's, once the answers have filled it."""
    offered: dict[str, Skills] = {}
    for answer in answers:
        if not offered.get(answer.question_id):
            offered[answer.question_id] = answer.skills
    catalogue = questions.fill(connection, offered) if offered else {}
    return [catalogue[answer.question_id] for answer in answers]
