"""Starting a course with the questions, skills, difficulties and model of another."""

from sqlalchemy import Connection

from app.errors import ConflictError, NotFoundError
from app.inference.estimates import caught_up
from app.registry.bundles import Bundles, Staged
from app.settings import Settings
from app.storage.catalogue import catalogue_changes, copying, questions
from app.storage.connection.course import CourseConnection, CourseDatabase, held
from app.storage.connection.database import Database
from app.storage.control import audit, courses, registry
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
    learned = source.snapshot(_learned_difficulties)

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
        audit.note(own, by, "course_copied", copy_from=source_id)
        return True

    with Bundles(source, settings).copy_of_active() as bundle:
        return database.write(copy, bundle)


def _learned_difficulties(connection: CourseConnection) -> dict[str, float]:
    asked = [Question(q.question_id, q.skills) for q in questions.all_without_text(connection)]
    return caught_up(connection).estimates.shares_failing(asked)


def _check_repeated(connection: CourseConnection, source_id: str) -> None:
    if audit.details_of(connection, "course_copied") != [{"copy_from": source_id}]:
        detail = "copy_from: This course exists already, and only a new one can start as a copy."
        raise ConflictError("course_exists", detail, "copy_from")
