"""`ktserve skills`."""

from typing import Annotated

import typer

from app.cli.common import CourseId, console, course_database, valid_id
from app.storage.default_course import DEFAULT_COURSE

cli = typer.Typer(help="Rename and merge skills.", no_args_is_help=True)


@cli.command()
def rename(
    old: Annotated[str, typer.Argument(metavar="FROM", callback=valid_id, help="Its name now.")],
    new: Annotated[str, typer.Argument(metavar="TO", callback=valid_id, help="Its new name.")],
    course: CourseId = DEFAULT_COURSE,
) -> None:
    """Rename a skill, with its prerequisites and threshold. Onto an existing skill, it merges."""
    from app.courses.skill_rename import rename_skill

    done = course_database(course).write(rename_skill, old, new)
    what = f"Merged {old} into {new}" if done.merged else f"Renamed {old} to {new}"
    console.print(f"{what}. Questions retagged: {done.questions:,}.")
