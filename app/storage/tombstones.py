"""What an erasure leaves, so that the erased answers are known when they come again.

A mark is a salted hash of a learner's id and one fact. No fact holds a result, since a hash of
something so easily guessed would give it away. Marks are stored, so they must never change.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b

import orjson
from sqlalchemy import Connection, Executable, select

from app.storage.answers import Answer, file_source, is_ours
from app.storage.bulk import Bulk, BulkStatement
from app.storage.schema import deployment, erasures, tombstones

_e, _t = erasures.c, tombstones.c


class Marks:
    def __init__(self, connection: Connection) -> None:
        if "salted" not in connection.info:
            salt = connection.execute(select(deployment.c.salt)).scalar_one()
            connection.info["salted"] = blake2b(key=salt, digest_size=8)
        self._salted = connection.info["salted"]

    def of(self, learner_id: str, *fact: object) -> int:
        hashed = self._salted.copy()
        hashed.update(orjson.dumps((learner_id, fact)))
        return int.from_bytes(hashed.digest(), signed=True)

    def identifying(self, answer: Answer) -> Iterator[int]:
        """An answer that shares one of these with an erased answer is that answer."""
        learner_id, event_id, question_id, _, time = answer[:5]
        if time is not None:
            # Exports often drop the fraction of a second.
            yield self.of(learner_id, "time", question_id, time // 1_000_000)
        if not (source := file_source(event_id)):
            yield self.of(learner_id, "event", event_id)
        elif time is None:
            # The rest of such an id is a digest of the result.
            yield self.of(learner_id, "file", source)

    def pool(self, answer: Answer, *, named: bool) -> int:
        """Counts the erased answers to this question that a row with or without an id might be."""
        return self.of(answer.learner_id, "pool", answer.question_id, named)

    def pools(self, answer: Answer) -> Iterator[int]:
        """Those that an answer counts in."""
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
    return new.on_conflict_do_update(index_elements=[_t.mark], set_=more)


@BulkStatement
def _add_erasure(bulk: Bulk) -> Executable:
    new = bulk.insert(erasures).from_select(_e.keys(), bulk.rows(*_e))
    again = {"erased_at": new.excluded.erased_at}
    return new.on_conflict_do_update(index_elements=[_e.mark], set_=again)


@BulkStatement
def _select(bulk: Bulk) -> Executable:
    return select(tombstones).where(_t.mark.in_(bulk.rows(_t.mark)))


@BulkStatement
def _select_erasures(bulk: Bulk) -> Executable:
    return select(erasures).where(_e.mark.in_(bulk.rows(_e.mark)))


def leave(connection: Connection, learner_id: str, answers: Sequence[Answer], now: int) -> None:
    """For all of a learner's answers, in order."""
    marks = Marks(connection)
    left = Counter({mark for answer in answers for mark in marks.identifying(answer)})
    left.update(mark for answer in answers for mark in marks.pools(answer))
    left.update(list(marks.openings(a for a in answers if a.answered_at is None))[-1:])
    _add(connection, sorted(left.items()))
    _add_erasure(connection, [(marks.of(learner_id), now)])


def find(connection: Connection, marks: Iterable[int]) -> Counter[int]:
    return Counter({row[0]: row[1] for row in _select(connection, zip(set(marks))).all()})


def erased_learners(connection: Connection, learner_ids: Iterable[str]) -> dict[str, int]:
    """When each of those who were ever erased was erased last."""
    marks = Marks(connection)
    names = {marks.of(learner_id): learner_id for learner_id in learner_ids}
    return {names[mark]: when for mark, when in _select_erasures(connection, zip(names)).all()}


def erased_answers(connection: Connection, answers: Iterable[Answer]) -> set[tuple[str, str]]:
    """The learner id and event id of those that are known for erased ones."""
    marks = Marks(connection)
    own = [(mark, answer[:2]) for answer in answers for mark in marks.identifying(answer)]
    found = find(connection, (mark for mark, _ in own))
    return {key for mark, key in own if mark in found}
