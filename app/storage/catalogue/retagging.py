"""A retagging that replaces a skill takes its prerequisites and threshold along."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

from app.errors import InvalidError
from app.storage.catalogue import skills
from app.storage.catalogue.question_rows import LockedQuestions, QuestionRow
from app.storage.connection.course import CourseConnection
from app.storage.control import renames
from models.renamed import Rename


def save(
    connection: CourseConnection, locked: LockedQuestions, after: Mapping[str, QuestionRow]
) -> None:
    """`locked.save`. Skills that lose their last question hand over to those that replace them.

    These are the skills that all their questions gained, or in a split, those that are new.
    """
    gains: dict[str, list[set[str]]] = defaultdict(list)
    losing: set[str] = set()
    for name, row in after.items():
        had, has = set(locked.rows[name].skills), set(row.skills)
        losing |= had - has
        # Of several lost skills, there is no telling which became which.
        if len(lost := had - has) == 1:
            gains[lost.pop()].append(has - had)
    gained = {skill for own in gains.values() for each in own for skill in each}
    existed = skills.with_questions(connection, gained) if gained else set()
    locked.save(after)
    if not losing:
        return
    if not (emptied := losing - skills.with_questions(connection, losing)):
        return
    skills.mark_emptied(connection, emptied)
    found = {
        old: set.intersection(*gains[old]) or set.union(*gains[old]) - existed
        for old in sorted(gains.keys() & emptied)
    }
    if not (heirs := {old: own for old, own in found.items() if own}):
        return
    # Where that would make a cycle, the old names keep what they had.
    with suppress(InvalidError):
        skills.hand_over(connection, heirs)
    renamed = []
    for old, (new, *others) in heirs.items():
        if not others:
            renamed.append(Rename(old, new, merged=new in existed))
            existed.add(new)
    if renamed:
        renames.record(connection, renamed)
