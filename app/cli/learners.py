"""`ktserve learners`."""

from typing import Annotated

import typer

from app.cli.common import AsJson, CourseId, console, course_database, print_rows, valid_learner_id
from app.storage.default_course import DEFAULT_COURSE

cli = typer.Typer(help="Merge learners, and undo a merge.", no_args_is_help=True)

LearnerId = Annotated[str, typer.Argument(callback=valid_learner_id)]


@cli.command()
def merge(learner_id: LearnerId, into: LearnerId, course: CourseId = DEFAULT_COURSE) -> None:
    """Move a learner's answers and groups to another. The old id goes on working, as an alias."""
    from app.storage.control.audit import COMMAND_LINE
    from app.storage.log import learner_merge

    merged = course_database(course).write(learner_merge.merge, learner_id, into, COMMAND_LINE)
    console.print(f"Both ids name {merged.learner_id}. Answers: {merged.interactions:,}.")


@cli.command()
def unmerge(alias: LearnerId, course: CourseId = DEFAULT_COURSE) -> None:
    """Undo a merge: the alias gets back what it brought. Answers that came since stay."""
    from app.storage.control.audit import COMMAND_LINE
    from app.storage.log import learner_merge

    split = course_database(course).write(learner_merge.unmerge, alias, COMMAND_LINE)
    console.print(f"{alias} is a learner again. Answers: {split.interactions:,}.")


@cli.command("aliases")
def list_aliases(as_json: AsJson = False, course: CourseId = DEFAULT_COURSE) -> None:
    """Show each merged id, and the learner whom it names."""
    from app.storage.log import aliases

    found = course_database(course).read(aliases.of_course)
    print_rows([{"alias": alias, "learner_id": name} for alias, name in found], as_json=as_json)
