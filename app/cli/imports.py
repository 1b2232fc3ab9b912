"""`ktserve imports`."""

from contextlib import closing
from typing import Annotated

import typer

from app.cli.common import AsJson, CourseId, course_database, print_json, print_rows, valid_id
from app.cli.reading import count_line
from app.storage.default_course import DEFAULT_COURSE

cli = typer.Typer(help="List imports, and undo one.", no_args_is_help=True)

_TAKEN = {
    "answers": "removed",
    "learners": "removed",
    "questions": "removed",
    "regraded": "have their former result",
    "retimed": "have their former time",
    "withdrawn": "count again",
    "edits": "of questions and skills, taken back",
    "shared": "answers stay, as another import has them too",
}


@cli.command("list")
def list_(as_json: AsJson = False, course: CourseId = DEFAULT_COURSE) -> None:
    """Show the imports, newest first, and what the undo of each would take."""
    from app.transfer import undoing

    with closing(course_database(course)) as database:
        found = database.snapshot(undoing.listed)
    if as_json:
        print_json([each.model_dump(mode="json") for each in found])
        return
    rows = [
        {
            "import_id": each.import_id,
            "name": each.name,
            "started_at": each.started_at,
            "status": each.status if each.undoable else "not undoable",
            "an undo takes": {name: getattr(each, name) or None for name in _TAKEN},
        }
        for each in found
    ]
    print_rows(rows, as_json=False)


@cli.command()
def undo(
    import_id: Annotated[str, typer.Argument(metavar="ID", callback=valid_id)],
    as_json: AsJson = False,
    course: CourseId = DEFAULT_COURSE,
) -> None:
    """Take back what an import added and changed. Later answers stay, and nothing is erased."""
    from app.learning.refitting import refit_after_import
    from app.settings import Settings
    from app.storage.control.audit import COMMAND_LINE
    from app.transfer import undoing

    settings = Settings()
    with closing(course_database(course)) as database:
        undone = undoing.undo(database, import_id, settings.state_lifetime, COMMAND_LINE)
        refit_after_import(database, settings)
    taken = undone.model_dump(mode="json")
    if as_json:
        print_json(taken)
    else:
        lines = (count_line(n.capitalize(), taken[n], how) for n, how in _TAKEN.items() if taken[n])
        print(f"Undid the import {import_id}.", *lines, sep="\n")
