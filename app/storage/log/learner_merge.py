"""Making two learners one, and two again. Each merge notes on its alias what it moved."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import delete, func, insert, select, update

from app.answers.head import LearnerRow
from app.errors import ConflictError, InvalidError, NotFoundError
from app.storage import schema
from app.storage.connection.course import CourseConnection
from app.storage.control import audit, estimates
from app.storage.log import aliases, groups, learners, merged_logs, names, renamed, roster_ids
from app.storage.log.merged_logs import Moved
from app.storage.privacy import tombstones
from app.storage.schema import THIS_COURSE, in_course

MAX_ALIASES = 1000

_a = schema.aliases.c
_THIS_COURSE = in_course(schema.aliases)


class Identity(NamedTuple):
    learner_id: str
    aliases: list[str]
    interactions: int


class _Merge(NamedTuple):
    alias: str
    merged_into: str
    answers: list[Moved]
    groups: dict[str, bool]  # the alias's, and whether the other learner was in each already
    name: names.Moved

    def event_ids(self) -> set[str]:
        return {name for each in self.answers for name in (each.event_id, each.now)}


def merge(connection: CourseConnection, learner_id: str, into: str, by: str) -> Identity:
    """In a transaction. Merging two ids of one learner changes nothing."""
    if learner_id == into:
        raise InvalidError("invalid_field", "into: That is the same id.", "into")
    locked = learners.lock(connection, [learner_id, into])
    source, target = locked[learner_id], locked[into]
    if source is not target:
        if source.learner_id != learner_id:
            # A guest id on a shared computer must not join two accounts.
            detail = "This id was merged into another learner. Undo that, or merge that learner."
            raise ConflictError("already_merged", detail, "learner_id")
        if len(aliases.of_learners(connection, [learner_id, target.learner_id])) >= MAX_ALIASES:
            detail = f"A learner may have {MAX_ALIASES:,} aliases at most."
            raise ConflictError("too_many_aliases", detail, "into")
        audit.note(connection, by, "learners_merged", answers=source.interactions)
        if _join(connection, source, target):
            estimates.outdate(connection)
    learners.drop_unused(connection, locked.values())
    return _identity(connection, target)


def merge_all(connection: CourseConnection, new_ids: Mapping[str, str]) -> int:
    """Make each pair one learner, whatever they were merged into before. Counts the merges."""
    locked = learners.lock(connection, [*new_ids, *new_ids.values()])
    merged, changed = 0, False
    for old, new in new_ids.items():
        pair = learners.lock(connection, [old, new])
        if pair[old] is not pair[new]:
            # An id that somebody chose by merging into it stays the present one.
            source, target = (old, new) if pair[old].learner_id == old else (new, old)
            changed |= _join(connection, pair[source], pair[target])
            merged += 1
    learners.drop_unused(connection, learners.lock(connection, locked).values())
    if changed:
        estimates.outdate(connection)
    return merged


def unmerge(connection: CourseConnection, alias: str, by: str) -> Identity:
    """In a transaction. The id gets back the answers, name, groups and aliases that it brought."""
    present = learners.lock(connection, [alias])[alias].learner_id
    if present == alias:
        detail = "This id has not been merged into another."
        raise NotFoundError("unknown_merge", detail, "learner_id")
    merges = _merges(connection, present)
    own, *later = merges[[each.alias for each in merges].index(alias) :]
    if own.merged_into == present and not _overlaps(own, later):
        later = []
    # Later merges built on this one, so they are undone first and made again without it.
    changed = [_split(connection, each) for each in (*reversed(later), own)]
    for each in later:
        pair = learners.lock(connection, [each.alias, each.merged_into])
        _join(connection, pair[each.alias], pair[each.merged_into])
    locked = learners.lock(connection, [alias, present])
    learners.drop_unused(connection, locked.values())
    roster_ids.keep_apart(connection, alias, present)
    audit.note(connection, by, "learners_unmerged", answers=locked[alias].interactions)
    if any(changed):
        estimates.outdate(connection)
    return _identity(connection, locked[alias])


def event_ids_now(
    connection: CourseConnection, locked: Mapping[str, LearnerRow], keys: Iterable[tuple[str, str]]
) -> Iterator[str]:
    """For each learner id and event id, the answer's id in the log. A merge may have changed it."""
    merges = {
        each.alias: (each.merged_into, {answer.event_id: answer.now for answer in each.answers})
        for present in {row.learner_id for name, row in locked.items() if name != row.learner_id}
        for each in _merges(connection, present)
    }
    for name, sent_id in keys:
        learner_id, event_id = name, sent_id
        while learner_id in merges:
            learner_id, moved = merges[learner_id]
            event_id = moved.get(event_id, event_id)
        yield event_id


def _join(connection: CourseConnection, source: LearnerRow, target: LearnerRow) -> bool:
    """Both are locked. Gives whether any answer moved."""
    old, new = source.learner_id, target.learner_id
    answers = merged_logs.join(connection, source, target) if source.arrivals else []
    moved = {
        "answers": answers,
        "groups": groups.move_member(connection, old, new),
        "name": names.move(connection, old, new),
    }
    if answers:
        renamed.note(connection, source, target)
        renamed.forget(connection, source.surrogate)
    learners.remove(connection, source)

    last = select(func.max(_a.step)).where(_THIS_COURSE, _a.learner_id.in_([old, new]))
    step = (connection.scalar(last) or 0) + 1
    followers = update(schema.aliases).where(_THIS_COURSE, _a.learner_id == old)
    connection.execute(followers.values(learner_id=new))
    row = {"alias": old, "learner_id": new, "merged_into": new, "step": step, "moved": moved}
    connection.execute(insert(schema.aliases).values(course=THIS_COURSE, **row))
    tombstones.inherit(connection, old, new)
    return bool(answers)


def _split(connection: CourseConnection, merge: _Merge) -> bool:
    """The reverse of `_join`."""
    old, new = merge.alias, merge.merged_into
    connection.execute(delete(schema.aliases).where(_THIS_COURSE, _a.alias == old))
    latest_first = select(_a.alias, _a.merged_into).order_by(_a.step.desc())
    followers = {old}
    for alias, into in connection.execute(latest_first.where(_THIS_COURSE, _a.learner_id == new)):
        if into in followers:
            followers.add(alias)
    followed = update(schema.aliases).where(_THIS_COURSE, _a.alias.in_(followers))
    connection.execute(followed.values(learner_id=old))

    pair = learners.lock(connection, [old, new])
    groups.move_member_back(connection, old, new, merge.groups)
    names.move_back(connection, old, new, merge.name)
    if merge.answers:
        merged_logs.split(connection, pair[old], pair[new], merge.answers)
        renamed.note(connection, pair[new], pair[old])
    return bool(merge.answers)


def _merges(connection: CourseConnection, learner_id: str) -> list[_Merge]:
    """All that made this learner, each after those that it built on."""
    query = select(_a.alias, _a.merged_into, _a.moved).order_by(_a.step, _a.alias)
    rows = connection.execute(query.where(_THIS_COURSE, _a.learner_id == learner_id))
    return [
        _Merge(
            alias,
            into,
            list(map(Moved._make, moved["answers"])),
            moved["groups"],
            names.Moved(*moved.get("name", ())),
        )
        for alias, into, moved in rows
    ]


def _overlaps(merge: _Merge, later: Sequence[_Merge]) -> bool:
    event_ids = merge.event_ids()
    return any(
        (merge.name.taken and each.name.name)
        or merge.groups.keys() & each.groups.keys()
        or event_ids & (each.event_ids() | {answer.twin for answer in each.answers})
        for each in later
    )


def _identity(connection: CourseConnection, learner: LearnerRow) -> Identity:
    others = list(aliases.of_learners(connection, [learner.learner_id]))
    return Identity(learner.learner_id, others, learner.interactions)
