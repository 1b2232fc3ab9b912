"""`ktserve courses`."""

import time
from typing import Annotated

import typer

from app.cli.common import (
    AsJson,
    console,
    course_database,
    database,
    print_rows,
    valid_id,
    valid_label,
)
from models.errors import BundleError, UserError

cli = typer.Typer(help="List, create and delete courses.", no_args_is_help=True)

Id = Annotated[str, typer.Argument(metavar="ID", callback=valid_id, help="The course's id.")]


@cli.command("list")
def list_(as_json: AsJson = False) -> None:
    """Show the courses' ids, names and settings."""
    from app.storage.control import courses

    print_rows([course._asdict() for course in database().read(courses.listing)], as_json=as_json)


@cli.command()
def create(
    course_id: Id,
    name: Annotated[
        str | None, typer.Option(callback=valid_label, help="What people call it.")
    ] = None,
    learn: Annotated[
        bool | None, typer.Option(help="Whether it improves its model by itself. At first it does.")
    ] = None,
    retention: Annotated[
        float | None,
        typer.Option(help="The chance of recall at which a review falls due. At first it is 0.9."),
    ] = None,
    flashcards: Annotated[
        bool | None,
        typer.Option(
            help="Whether questions are reviewed one by one. At first, as learners study."
        ),
    ] = None,
    copy_from: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Start with that course's questions, skills and model."),
    ] = None,
) -> None:
    """Make a course. One that exists keeps its data, and takes the options that are given."""
    from app.courses.copying import copy_course
    from app.settings import Settings
    from app.storage.control import courses
    from models.mastery.skill import LEAST_RETENTION, MOST_RETENTION

    change = courses.CourseChange()
    if name is not None:
        change["name"] = name
    if learn is not None:
        change["learn"] = learn
    if retention is not None:
        if not LEAST_RETENTION <= retention <= MOST_RETENTION:
            raise UserError(f"--retention must be from {LEAST_RETENTION} to {MOST_RETENTION}.")
        change["retention"] = retention
    if flashcards is not None:
        change["flashcards"] = flashcards
    if copy_from is None:
        created = database().write(courses.put, course_id, change)
    else:
        created = copy_course(database(), Settings(), valid_id(copy_from), course_id, change)
    if created:
        console.print(f"Created the course {course_id}.")
    else:
        console.print(f"The course {course_id} exists already{', and is changed' * bool(change)}.")


@cli.command()
def delete(
    course_id: Id,
    confirm: Annotated[
        str | None, typer.Option(metavar="ID", help="The id again. Without this, it asks.")
    ] = None,
) -> None:
    """Delete a course for good, with its learners, answers, questions, groups and models."""
    from app.courses.deletion import Deleter
    from app.courses.recent import TRUST_SECONDS
    from app.inference.cache import open_cache
    from app.settings import Settings
    from app.storage.control.audit import COMMAND_LINE

    settings, shared = Settings(), course_database(course_id).shared
    if confirm is None:
        confirm = typer.prompt("This deletes all that the course holds. Its id again", err=True)
    if valid_id(confirm) != course_id:
        raise UserError(f"{confirm!r} is not the course's id, so nothing was deleted.")
    deleter = Deleter(shared, open_cache(settings), settings.state_lifetime)
    course = deleter.close(course_id, COMMAND_LINE)
    console.print("Removing its data. If this is stopped, a running service does the rest.")
    time.sleep(TRUST_SECONDS)
    try:
        deleter.empty(course)
    except BundleError as error:
        raise UserError(f"{error} Only its bundles are left, for a service to remove.") from error
    console.print(f"Deleted the course {course_id}.")
