"""Tombstones ("marks"), by which erased answers are recognised when they are sent again.

A mark is a salted hash of a learner's id and one fact. No fact holds a result, since a hash of
something so easily guessed would give it away. Marks are stored, so they must never change.
"""

import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple

import orjson
from sqlalchemy import Executable, select

from app.answers.answer import Answer, file_source, is_ours, undisplaced_id
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection, CourseRef
from app.storage.log import aliases
from app.storage.log.former_spellings import as_sent, variants
from app.storage.schema import erased_aliases, erasures, in_course, tombstones
from ingest.derived_ids import is_derived
from models.spelling import canonical_learner, usual_spellings

_a, _e, _t = erased_aliases.c, erasures.c, tombstones.c


class Erasure(NamedTuple):
    when: int  # the time of the learner's latest erasure
    names: frozenset[str]  # the ids, spellings and pseudonyms under which they have marks

    def including(self, other: "Erasure") -> "Erasure":
        return Erasure(max(self.when, other.when), self.names | other.names)


class Marks:
    def __init__(self, course: CourseRef) -> None:
        self._salted, self.old = blake2b(key=course.salt, digest_size=8), course.old_marks

    def may_be_misspelt(self, answer: Answer) -> bool:
        """Whether its learner may have been erased under another spelling of their id."""
        name = answer.learner_id
        return self.old and ("@" in name or not name.isascii() or answer.as_sent is not None)

    def of(self, learner_id: str, *fact: object) -> int:
        hashed = self._salted.copy()
        hashed.update(orjson.dumps((learner_id, fact)))
        return int.from_bytes(hashed.digest(), signed=True)

    def certain(self, answer: Answer) -> Iterator[int]:
        """An answer that shares one of these with an erased answer is that answer."""
        learner_id, question_id = answer.learner_id, answer.question_id
        if (time := answer.answered_at) is not None:
            # Exports often drop the fraction of a second.
            yield self.of(learner_id, "time", question_id, time // 1_000_000)
        elif source := file_source(answer.event_id):
            # The rest of such an id is a digest of the result.
            yield self.of(learner_id, "file", source)

    def left_by(self, answer: Answer) -> Iterator[int]:
        """The marks stored for an erased answer. Only a file can repeat it at a shifted time."""
        yield from self.certain(answer)
        # An id that was made from the answer holds a digest of its result.
        if not file_source(answer.event_id) and not is_derived(answer.event_id):
            kind = "answer" if answer.from_file or answer.answered_at is None else "row"
            for event_id in (answer.event_id, undisplaced_id(answer.event_id)):
                yield self.of(answer.learner_id, kind, event_id, answer.question_id)

    def by_id(self, answer: Answer) -> Iterator[set[int]]:
        """Sets of marks. If all of one set are stored, this event id and question were erased."""
        learner_id, event_id, question_id = answer.learner_id, answer.event_id, answer.question_id
        for kind in ("answer", "row") if answer.from_file else ("answer",):
            yield {self.of(learner_id, kind, event_id, question_id)}
        if self.old:
            # These tell only that the id was used, and that the question was answered.
            yield {self.of(learner_id, "event", event_id), self.pool(answer, named=False)}

    def pool(self, answer: Answer, *, named: bool) -> int:
        """The mark that counts the erased answers to this question which a row could match."""
        return self.of(answer.learner_id, "pool", answer.question_id, named)

    def pools(self, answer: Answer) -> Iterator[int]:
        """The pool marks whose counts include this answer."""
        for named in (False, True) if is_ours(answer.event_id) else (False,):
            yield self.pool(answer, named=named)

    def openings(self, answers: Iterable[Answer]) -> Iterator[int]:
        """For each answer, a mark of the questions up to it, in their order."""
        mark = 0
        for answer in answers:
            yield (mark := self.of(answer.learner_id, "opening", mark, answer.question_id))


@BulkStatement
def _add(bulk: Bulk) -> Executable:
    new = bulk.insert(tombstones).from_select(_t.keys(), bulk.rows(*_t))
    more = {"answers": _t.answers + new.excluded.answers}
    return new.on_conflict_do_update(index_elements=tombstones.primary_key, set_=more)


@BulkStatement
def _add_erasure(bulk: Bulk) -> Executable:
    new = bulk.insert(erasures).from_select(_e.keys(), bulk.rows(*_e))
    again = {"erased_at": new.excluded.erased_at}
    return new.on_conflict_do_update(index_elements=erasures.primary_key, set_=again)


@BulkStatement
def _select(bulk: Bulk) -> Executable:
    return select(_t.mark, _t.answers).where(in_course(tombstones), _t.mark.in_(bulk.rows(_t.mark)))


@BulkStatement
def _select_erasures(bulk: Bulk) -> Executable:
    linked = in_course(erased_aliases) & (_a.mark == _e.mark)
    return (
        select(_e.mark, _e.erased_at, _a.pseudonym)
        .outerjoin_from(erasures, erased_aliases, linked)
        .where(in_course(erasures), _e.mark.in_(bulk.rows(_e.mark)))
    )


@BulkStatement
def _link(bulk: Bulk) -> Executable:
    return bulk.insert(erased_aliases).from_select(_a.keys(), bulk.rows(*_a))


def leave(
    connection: CourseConnection, learner_ids: Sequence[str], answers: Sequence[Answer], now: int
) -> None:
    """For all of a learner's ids, and all their answers in order.

    Several ids share one set of marks, under a random pseudonym.
    """
    marks = Marks(connection.course)
    if len(learner_ids) > 1:
        pseudonym = secrets.token_hex(16)
        answers = [answer.under(pseudonym) for answer in answers]
        _link(connection, ((marks.of(name), pseudonym) for name in learner_ids))
    left = Counter({mark for answer in answers for mark in marks.left_by(answer)})
    left.update(mark for answer in answers for mark in marks.pools(answer))
    left.update(list(marks.openings(a for a in answers if a.answered_at is None))[-1:])
    _add(connection, sorted(left.items()))
    _add_erasure(connection, sorted((marks.of(name), now) for name in learner_ids))


def inherit(connection: CourseConnection, alias: str, learner_id: str) -> None:
    """After a merge. A write looks for marks only if the present id has an erasure."""
    if found := erased_learners(connection, [alias, learner_id]):
        when = max(erasure.when for erasure in found.values())
        _add_erasure(connection, [(Marks(connection.course).of(learner_id), when)])


def find(connection: CourseConnection, marks: Iterable[int]) -> Counter[int]:
    return Counter({row[0]: row[1] for row in _select(connection, zip(set(marks))).all()})


def erased_learners(connection: CourseConnection, spellings: Iterable[str]) -> dict[str, Erasure]:
    """Takes learner ids as sent. Returns each erased learner's erasure, by canonical id.

    It covers what was erased under the learner's aliases.
    """
    found = _erasures(connection, spellings)
    if present := aliases.of_learners(connection, found) if found else {}:
        for alias, erasure in _erasures(connection, present).items():
            found[present[alias]] = found[present[alias]].including(erasure)
    return found


def _erasures(connection: CourseConnection, spellings: Iterable[str]) -> dict[str, Erasure]:
    marks = Marks(connection.course)
    names: dict[int, str] = {}
    for sent in set(spellings):
        learner_id = canonical_learner(sent)
        tried = {sent, *usual_spellings(learner_id)} if marks.old else {learner_id}
        names.update((marks.of(name), name) for name in tried)
    found: dict[str, Erasure] = {}
    for mark, when, pseudonym in _select_erasures(connection, zip(names)).all():
        learner_id = canonical_learner(names[mark])
        erasure = Erasure(when, frozenset({names[mark], pseudonym or names[mark]}))
        found[learner_id] = found.get(learner_id, erasure).including(erasure)
    return found


def erased_answers(
    connection: CourseConnection, answers: Sequence[Answer], clock_error: int = 0
) -> set[Answer]:
    """The answers that match a tombstone. One given after the erasure never does."""
    marks = Marks(connection.course)
    erased = erased_learners(connection, (as_sent(answer).learner_id for answer in answers))
    signs: list[tuple[Answer, set[int]]] = []
    for answer in answers:
        if erasure := erased.get(answer.learner_id):
            newer = (answer.answered_at or 0) > erasure.when + clock_error
            for variant in variants(answer, erasure.names):
                signs += ((answer, {mark}) for mark in marks.certain(variant))
                signs += () if newer else ((answer, sign) for sign in marks.by_id(variant))
    found = find(connection, (mark for _, sign in signs for mark in sign)) if signs else Counter()
    return {answer for answer, sign in signs if sign <= found.keys()}
