"""Mastery records are cached like states, but catch up with the log only when they are read."""

from collections.abc import Collection, Sequence

from app.answers.head import Head
from app.inference.cache import StateCache
from app.inference.checkpoints import Checkpoints
from app.inference.replay import Replay
from app.inference.seal import CachedState, Kind, cache_key, unseal
from app.storage.connection.course import CourseConnection
from app.storage.control.serving import Serving
from app.storage.log import attempts
from models.mastery.attempt import Attempt
from models.mastery.record import FORMAT, MasteryRecord, Syllabus


def current_records(
    cache: StateCache,
    checkpoints: Checkpoints,
    connection: CourseConnection,
    serving: Serving,
    syllabus: Syllabus,
    empty: MasteryRecord,
    heads: Collection[Head],
    longest: float,
) -> tuple[dict[Head, MasteryRecord], Collection[Head]]:
    """With the heads for which it cached a new record. All must be of the connection's snapshot.

    It leaves out those for which that takes more than `longest` answers. `empty` is a newcomer's
    record, under the calibration that `serving` names.
    """
    version = f"mastery{FORMAT}/{serving.tags_token:x}/{serving.calibration_token:x}"
    records, decoded = dict.fromkeys(heads, empty), dict[bytes, MasteryRecord]()

    def record_of(state: bytes) -> MasteryRecord:
        if state not in decoded:
            decoded[state] = MasteryRecord.from_bytes(state, empty.calibration)
        return decoded[state]

    def holds(state: bytes) -> bool:
        return record_of(state).holds_for(syllabus)

    def advance(states: Sequence[bytes], logs: Sequence[Sequence[Attempt]]) -> list[bytes]:
        after = [record_of(old).after(log, syllabus) for old, log in zip(states, logs, strict=True)]
        packed = list(map(bytes, after))
        decoded.update(zip(packed, after, strict=True))
        return packed

    started = [head for head in heads if head.interactions]
    keys = [cache_key(head.surrogate, Kind.MASTERY) for head in started]
    stale: dict[Head, CachedState | None] = dict.fromkeys(started)
    for head, value in zip(started, cache.get(keys) if keys else [], strict=True):
        cached = unseal(value, head.surrogate, version)
        if cached and holds(cached.state):
            stale[head] = cached
            if cached.is_at(head):
                records[head] = record_of(cached.state)
                del stale[head]

    replay = Replay(
        connection,
        cache,
        checkpoints,
        Kind.MASTERY,
        version,
        attempts.tails,
        bytes(empty),
        advance,
        holds,
    )
    new = {each.head: record_of(each.state) for each in replay.to(stale, longest)}
    return {head: records[head] for head in heads if head not in stale} | new, new.keys()
