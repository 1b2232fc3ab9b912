"""Starting a course with the questions, skills, difficulties and model of another."""

from sqlalchemy import Connection

from app.errors import ConflictError, NotFoundError
from app.inference.estimates import caught_up
from app.learning import refitting, schedule
from app.registry.bundles import Bundles, Staged, refusing_unusable
from app.settings import Settings
from app.storage.catalogue import catalogue_changes, copying, questions, skills
from app.storage.connection.course import CourseConnection, CourseDatabase, held
from app.storage.connection.database import Database
from app.storage.control import audit, courses, estimates, registry
from models.interface import Question


def copy_course(
    database: Database,
    settings: Settings,
    source_id: str,
    course_id: str,
    change: courses.CourseChange,
    by: str = audit.COMMAND_LINE,
) -> bool:
    """Says whether the course is new, as it is not when the same request comes again."""
    if (found := database.read(courses.find, source_id)) is None:
        detail = f"copy_from: There is no course {source_id!r}."
        raise NotFoundError("unknown_course", detail, "copy_from")
    source = CourseDatabase(database, found)
    with refusing_unusable():
        learned = _learned_difficulties(source, settings)

    def copy(connection: Connection, bundle: Staged | None) -> bool:
        is_new = courses.put(connection, course_id, change, by)
        own = held(connection, courses.named(connection, course_id))
        if not is_new:
            _check_repeated(own, source_id)
            return False
        theirs = held(connection, source.course)
        catalogue_changes.lock(theirs)
        if bundle:
            bundle.register(own)
            registry.inherit(own, registry.get(theirs, bundle.manifest.version), by)
        copying.copy(own, source.course, learned)
        skills.set_reviewing(own, {**skills.reviewing(theirs)._asdict(), **change})
        audit.note(own, by, "course_copied", copy_from=source_id)
        return True

    with Bundles(source, settings).copy_of_active() as bundle:
        return database.write(copy, bundle)


def _learned_difficulties(source: CourseDatabase, settings: Settings) -> dict[str, float]:
    """A correction is caught up with first, or the copy would keep its mistake for good."""
    status = source.read(estimates.status)
    if status.outdated_at or status.claim:
        refitting.refit_course(source, settings, take_over=True)
    if source.read(schedule.why_not_learning, settings):
        learned = refitting.fitted(source, Bundles(source, settings), lambda: None)
    else:
        learned = source.read(caught_up).estimates
    listed = source.snapshot(lambda connection: list(questions.all_without_text(connection)))
    return learned.shares_failing([Question(each.question_id, each.skills) for each in listed])


def _check_repeated(connection: CourseConnection, source_id: str) -> None:
    if audit.details_of(connection, "course_copied") != [{"copy_from": source_id}]:
        detail = "copy_from: This course exists already, and only a new one can start as a copy."
        raise ConflictError("course_exists", detail, "copy_from")
