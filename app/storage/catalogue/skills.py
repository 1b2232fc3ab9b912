"""What a course says of its skills: prerequisites, thresholds of mastery, and reviews."""

from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import cast

from sqlalchemy import Executable, delete, insert, select, update

from app.answers import tags
from app.errors import InvalidError
from app.storage.catalogue import catalogue_changes
from app.storage.connection.bulk import Bulk, BulkStatement
from app.storage.connection.course import CourseConnection
from app.storage.schema import courses, in_course, question_skills, skills
from ingest.skill_change import MAX_PREREQUISITES, MAX_SKILLS, SkillChange
from tutoring.entries import UNSET, Reviewing, StoredSkill

# Stands for these settings in the catalogue's change log, where questions count from 1.
POSITION = 0
_NAMED_OF_A_CYCLE = 20

_s = skills.c
_OWN = in_course(courses)
_REVIEWING = select(courses.c.retention, courses.c.flashcards).where(_OWN)


@BulkStatement
def _delete(bulk: Bulk) -> Executable:
    return delete(skills).where(in_course(skills), _s.skill.in_(bulk.rows(_s.skill)))


@BulkStatement
def _insert(bulk: Bulk) -> Executable:
    return insert(skills).from_select(_s.keys(), bulk.rows(*_s))


@BulkStatement
def _select_with_questions(bulk: Bulk) -> Executable:
    index = question_skills.c
    asked = bulk.rows(index.skill).subquery()
    own = select(index.question).where(in_course(question_skills), index.skill == asked.c.skill)
    return select(asked.c.skill).where(own.limit(1).scalar_subquery().is_not(None))


def with_questions(connection: CourseConnection, names: Iterable[str]) -> set[str]:
    """Those that some question has, retired or not."""
    return set(_select_with_questions(connection, zip(names)).scalars())


def named(stored: Mapping[str, StoredSkill]) -> set[str]:
    """Those that have a prerequisite or a threshold, or are a prerequisite."""
    return {name for each in stored.values() for name in each.prerequisites}.union(stored)


def read(connection: CourseConnection) -> dict[str, StoredSkill]:
    """Those that have a prerequisite or a threshold, sorted."""
    query = select(*_s["skill", *StoredSkill._fields]).where(in_course(skills)).order_by(_s.skill)
    return {
        skill: StoredSkill(tags.decode(prerequisites), threshold, emptied)
        for skill, prerequisites, threshold, emptied in connection.execute(query).all()
    }


def reviewing(connection: CourseConnection) -> Reviewing:
    return Reviewing(*connection.execute(_REVIEWING).one())


def set_reviewing(connection: CourseConnection, change: Mapping[str, object]) -> None:
    """It is a change of the catalogue, so that every replica follows with its next read."""
    if wanted := {name: change[name] for name in Reviewing._fields if name in change}:
        connection.execute(update(courses).where(_OWN).values(wanted))
        catalogue_changes.lock(connection)
        catalogue_changes.record(connection, [POSITION])


def check(connection: CourseConnection, changes: Iterable[SkillChange]) -> None:
    """Raises what `upsert` would."""
    _after(changes, read(connection))


def upsert(connection: CourseConnection, changes: Iterable[SkillChange]) -> None:
    # Without the lock, two transactions could each add half of a cycle.
    catalogue_changes.lock(connection)
    before = read(connection)
    _store(connection, before, _after(changes, before))


def mark_emptied(connection: CourseConnection, names: Collection[str]) -> None:
    """Under the lock: these have lost their last question, and that makes no unit of them."""
    before = read(connection)
    like_units = (name for name in names if before.get(name, UNSET).prerequisites)
    _store(connection, before, {name: before[name]._replace(emptied=True) for name in like_units})


def _store(
    connection: CourseConnection,
    before: Mapping[str, StoredSkill],
    after: Mapping[str, StoredSkill],
) -> None:
    changed = {name: new for name, new in after.items() if new != before.get(name, UNSET)}
    if not changed:
        return
    _delete(connection, zip(changed))
    kept = ((name, new) for name, new in changed.items() if new != UNSET)
    _insert(connection, ((n, tags.encode(new.prerequisites), *new[1:]) for n, new in kept))
    catalogue_changes.record(connection, [POSITION])


def hand_over(connection: CourseConnection, heirs: Mapping[str, Collection[str]]) -> None:
    """Under the lock: put each skill's heirs in its place, as prerequisites too.

    An heir keeps its own prerequisites as well, and its own threshold if it has one.
    """
    before = read(connection)
    after = {name: each for name, each in before.items() if name not in heirs}
    for old in sorted(before.keys() & heirs.keys()):
        for heir in heirs[old]:
            own, left = after.get(heir, UNSET), before[old]
            needs = own.prerequisites + left.prerequisites
            after[heir] = StoredSkill(needs, own.threshold or left.threshold)
    changes = [SkillChange(skill=old, prerequisites=[], threshold=None) for old in heirs]
    for name, each in after.items():
        needed = {heir for old in each.prerequisites for heir in heirs.get(old, [old])} - {name}
        if len(needed) > MAX_PREREQUISITES:
            detail = f"{name!r} would have over {MAX_PREREQUISITES} prerequisites."
            raise InvalidError("too_many_prerequisites", detail, "prerequisites")
        changes.append({"skill": name, "prerequisites": [*needed], "threshold": each.threshold})
    upsert(connection, changes)


def _after(
    changes: Iterable[SkillChange], before: Mapping[str, StoredSkill]
) -> dict[str, StoredSkill]:
    after = dict(before)
    for change in changes:
        old = after.get(change["skill"], UNSET)
        needs = tags.tidy(change.get("prerequisites", old.prerequisites))
        after[change["skill"]] = StoredSkill(
            needs, change.get("threshold", old.threshold), old.emptied and bool(needs)
        )
    if sum(each != UNSET for each in after.values()) > MAX_SKILLS:
        detail = f"A course may give prerequisites or thresholds to {MAX_SKILLS:,} skills at most."
        raise InvalidError("too_many_skills", detail, "body")
    try:
        TopologicalSorter({name: each.prerequisites for name, each in after.items()}).prepare()
    except CycleError as error:
        raise _cycle(cast(list[str], error.args[1])[::-1]) from None
    return after


def _cycle(names: list[str]) -> InvalidError:
    """Each of `names` needs the next, and the last is the first again."""
    shown = [repr(name) for name in names]
    if (left_out := len(names) - 1 - _NAMED_OF_A_CYCLE) > 1:
        shown[_NAMED_OF_A_CYCLE:-1] = [f"{left_out:,} more in turn"]
    chain = ", which needs ".join(shown[1:])
    detail = f"The prerequisites would form a cycle: {shown[0]} needs {chain}."
    return InvalidError("prerequisite_cycle", detail, "prerequisites")
