"""Noting and undoing what an import does to questions and skills."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, cast

from sqlalchemy import Executable, func, select

from app.answers.answer import Answer, digest
from app.storage.catalogue import catalogue_changes, question_rows, retagging, skills, voiding
from app.storage.catalogue.question_rows import LockedQuestions, QuestionRow
from app.storage.connection.bulk import Bulk, BulkStatement, one_of
from app.storage.connection.course import CourseConnection
from app.storage.imports import edits, register
from app.storage.imports.edits import Edit, Fields, Kind
from app.storage.imports.register import Import
from app.storage.schema import in_course, interactions
from ingest.skill_change import SkillChange
from tutoring.entries import UNSET

_i = interactions.c
# A question that is not there is like one that goes as soon as it has no answers.
_ABSENT = QuestionRow(0, "", from_answers=True)
_SAMPLE = 20

Undone = dict[str, tuple[Fields, list[Edit]]]  # by name, as `edits.without` gives them


def note(
    connection: CourseConnection,
    begun: Import,
    kind: Kind,
    given: Mapping[str, Fields],
    *,
    replaces: bool,
    is_repeat: bool,
) -> None:
    """Before an import gives these values to questions or skills."""
    catalogue_changes.lock(connection)
    present = _present(connection, kind, given)
    made = {
        name: edits.edit(begun.number, present[name], fields, replaces=replaces)
        for name, fields in given.items()
    }
    edits.note(connection, kind, {n: e for n, e in made.items() if not is_repeat or e.changes()})


def without_each(connection: CourseConnection, kind: Kind) -> dict[int, Undone]:
    """By import, what its undo would do to the names that banks or skill tables have edited."""
    names = edits.names(connection, kind)
    present, found = _present(connection, kind, names), dict[int, Undone]()
    for name, own in edits.read(connection, kind, names).items():
        for number in (each.number for each in own if each.replaces):
            found.setdefault(number, {})[name] = _without(number, own, present[name])
    return found


def take_back_questions(
    connection: CourseConnection,
    undone: Import,
    names: Sequence[str],
    still_tagged: Collection[str],
    by: str,
) -> None:
    """In `write_alone`. Those of `still_tagged` do not lose their tags. It deletes no question."""
    planned = _take_back(connection, undone, "question", names)
    if void := {name: own.pop("void") for name, own in planned.items() if "void" in own}:
        voiding.set_void(connection, void, by)
    locked = LockedQuestions(connection, question_rows.read(connection, names))
    after = {name: row._replace(**planned.get(name, {})) for name, row in locked.rows.items()}
    for name in (name for name in after if name in still_tagged and not after[name].skills):
        after[name] = after[name]._replace(skills=locked.rows[name].skills)
    retagging.save(connection, locked, after)
    register.hold_undo(connection, undone)


def take_back_skills(connection: CourseConnection, undone: Import) -> None:
    names = edits.names(connection, "skill", undone.number)
    planned = _take_back(connection, undone, "skill", names)
    skills.upsert(connection, [cast(SkillChange, {"skill": n} | v) for n, v in planned.items()])
    register.hold_undo(connection, undone)


@BulkStatement
def _select_sent(bulk: Bulk) -> Executable:
    sent = _i["question_id", "extras_digest", "metadata", "score", "duration_seconds", "hints"]
    nth = func.row_number().over(partition_by=_i.question_id).label("nth")
    named = one_of(_i.question_id, bulk.rows(_i.question_id))
    rows = (
        select(*sent, nth).where(in_course(interactions), _i.extras_digest != 0, named).subquery()
    )
    return select(*rows.c[:-1]).where(rows.c.nth <= _SAMPLE)


def tagged_by_live_answers(connection: CourseConnection, names: Collection[str]) -> set[str]:
    """The questions that would have their present tags without any import. Reads the whole log."""
    rows = _select_sent(connection, zip(names)).all() if names else []
    present, found = question_rows.read(connection, {row[0] for row in rows}), set()
    for name, extras, metadata, score, seconds, hints in rows:
        tags = present.get(name, _ABSENT).skills
        sent = Answer("", "", name, True, None, tags, metadata)
        if (
            digest(sent._replace(score=score, duration_seconds=seconds, hints=hints)).extras
            == extras
        ):
            found.add(name)
    return found


def _take_back(
    connection: CourseConnection, undone: Import, kind: Kind, names: Sequence[str]
) -> dict[str, Fields]:
    """Drop the import's edits of these names, and give the values to restore."""
    catalogue_changes.lock(connection)
    present = _present(connection, kind, names)
    planned = {
        name: _without(undone.number, own, present[name])
        for name, own in edits.read(connection, kind, names).items()
    }
    edits.drop(connection, kind, undone.number, {name: rest for name, (_, rest) in planned.items()})
    return {name: values for name, (values, _) in planned.items()}


def _without(number: int, own: Sequence[Edit], present: NamedTuple) -> tuple[Fields, list[Edit]]:
    values, rest = edits.without(number, own, present._asdict())
    if values.get("from_answers") and isinstance(present, QuestionRow) and not rest:
        # An author who has described the question since then has made it their own.
        left = present._replace(**values)
        if left.text or left.skills or left.options or left.prior_difficulty:
            del values["from_answers"]
    return values, rest


def _present(
    connection: CourseConnection, kind: Kind, names: Iterable[str]
) -> Mapping[str, NamedTuple]:
    if kind == "skill":
        return dict.fromkeys(names, UNSET) | skills.read(connection)
    return dict.fromkeys(names, _ABSENT) | question_rows.read(connection, names)
