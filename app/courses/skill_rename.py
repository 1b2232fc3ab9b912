"""Renaming a skill, or merging it into another, in all that names it."""

from dataclasses import replace
from typing import NamedTuple

from app.answers import tags
from app.errors import InvalidError, NotFoundError
from app.inference.estimates import caught_up
from app.storage.catalogue import catalogue_changes, questions, skills
from app.storage.catalogue.question_rows import LockedQuestions
from app.storage.connection.course import CourseConnection
from app.storage.control import audit, calibrations, estimates, registry, renames
from models.interface import Question
from models.mastery.attempt import UNTAGGED
from models.renamed import Rename


class Renamed(NamedTuple):
    skill: str
    merged: bool
    questions: int


def rename_skill(
    connection: CourseConnection, old: str, new: str, by: str = audit.COMMAND_LINE
) -> Renamed:
    if old == new:
        raise InvalidError("invalid_field", "to: The skill has this name already.", "to")
    if new == UNTAGGED:
        detail = "to: This name is kept for questions without a skill. Choose another."
        raise InvalidError("invalid_field", detail, "to")
    registry.deployed(connection, lock=True)  # so that no version is added without the rename
    catalogue_changes.lock(connection)
    in_use = skills.with_questions(connection, [old, new])
    known = in_use | skills.named(skills.read(connection))
    if old not in known:
        raise NotFoundError("unknown_skill", f"from: There is no skill {old!r}.", "from")
    skills.hand_over(connection, {old: [new]})
    tagged = questions.page(connection, [old], with_text=False) if old in in_use else []
    if tagged:
        renames.record(connection, [Rename(old, new, merged=new in in_use)])
        retagged = [
            Question(row.question_id, tags.tidy(new if s == old else s for s in row.skills))
            for row in tagged
        ]
        _retag(connection, retagged)
        _rename_in_calibration(connection, old, new)
    result = Renamed(new, merged=new in known, questions=len(tagged))
    details = {"from": old, "to": new, "merged": result.merged, "questions": result.questions}
    audit.note(connection, by, "skill_renamed", **details)
    return result


def _rename_in_calibration(connection: CourseConnection, old: str, new: str) -> None:
    """So that mastery does not move while it waits for the refit."""
    stored = calibrations.read(connection)
    calibration = stored.calibration
    if old in calibration.skills:
        others = {name: own for name, own in calibration.skills.items() if name != old}
        renamed = replace(calibration, skills={new: calibration.skills[old]} | others)
        calibrations.publish(connection, bytes(renamed), replacing=stored.number)


def _retag(connection: CourseConnection, retagged: list[Question]) -> None:
    """The estimates follow at once, or the skill would count as unpractised until their refit."""
    after = {str(question.id): question.skills for question in retagged}
    locked = LockedQuestions(connection, after)
    rows = locked.rows.items()
    locked.save({name: row._replace(skills=after[name], borrowed=None) for name, row in rows})
    before = estimates.status(connection, lock=True)
    if before.number:
        content = caught_up(connection).estimates.retagged(retagged).to_bytes()
        estimates.publish(connection, before, content, whole=True)
    estimates.outdate(connection)
