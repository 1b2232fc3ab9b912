"""`ktserve learners`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import AsJson, CourseId, console, course_database, print_rows, valid_learner_id
from app.storage.default_course import DEFAULT_COURSE
from models.errors import UserError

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
def merge_file(
    file: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="As `aliases --json` prints it.")
    ],
    course: CourseId = DEFAULT_COURSE,
) -> None:
    """Merge each alias in a file, such as an export's, into its learner. It is all or nothing."""
    from pydantic import BaseModel, TypeAdapter, ValidationError

    from app.answers.fields import IdOfLearner
    from app.errors import ServiceError
    from app.storage.connection.course import CourseConnection
    from app.storage.control.audit import COMMAND_LINE
    from app.storage.log import learner_merge, learners

    class Pair(BaseModel):
        alias: IdOfLearner
        learner_id: IdOfLearner

    try:
        # `json` tells UTF-8, UTF-16 and a byte order mark apart, as shells write any of them.
        pairs = TypeAdapter(list[Pair]).validate_python(json.loads(file.read_bytes()))
    except ValidationError as error:
        fault = error.errors()[0]
        raise UserError(f"{file}: at {list(fault['loc'])}: {fault['msg']}.") from None
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"{file}: cannot read it as JSON: {error}.") from None

    def merge_each(connection: CourseConnection) -> None:
        # All at once first, in the order in which every writer locks learners.
        learners.lock(connection, (name for pair in pairs for _, name in pair))
        for pair in pairs:
            try:
                learner_merge.merge(connection, pair.alias, pair.learner_id, COMMAND_LINE)
            except ServiceError as error:
                raise UserError(f"{pair.alias}: {error} Nothing was merged.") from None

    course_database(course).write(merge_each)
    console.print(f"Aliases merged: {len(pairs):,}.")


@cli.command("pairs")
def list_pairs(
    merge: Annotated[bool, typer.Option("--merge", help="Then ask, and merge them all.")] = False,
    as_json: AsJson = False,
    course: CourseId = DEFAULT_COURSE,
) -> None:
    """Show the members of an LMS's rosters who have answers under another id."""
    from app.storage.control.audit import COMMAND_LINE
    from app.storage.log import pairs

    database = course_database(course)
    found = database.snapshot(pairs.listing)
    rows = [
        own._asdict()
        | {"other_id": other.learner_id, "other_name": other.name}
        | {"other_interactions": other.interactions, "matched_by": kind}
        for own, other, kind in found
    ]
    print_rows(rows, as_json=as_json)
    if merge and found:
        typer.confirm("Is each pair one person?", abort=True, err=True)
        ids = [(own.learner_id, other.learner_id) for own, other, _ in found]
        console.print(f"Pairs merged: {database.write(pairs.merge, ids, COMMAND_LINE):,}.")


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

    print_rows(course_database(course).read(aliases.of_course), as_json=as_json)
