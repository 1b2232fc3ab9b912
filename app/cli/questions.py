"""`ktserve questions`."""

import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.common import CourseId, console, course_database
from app.storage.default_course import DEFAULT_COURSE

if TYPE_CHECKING:
    from models.interface import Model, Question


def questions(
    bundle: Annotated[
        Path | None,
        typer.Argument(help="A folder that `ktserve train` wrote.", show_default="the course"),
    ] = None,
    course: CourseId = DEFAULT_COURSE,
) -> None:
    """Print each question's difficulty and learning curve as CSV."""
    from app.cli.predictions import as_cells
    from app.settings import Settings
    from models.runtime.bundle_model import load_model
    from training.evaluation.question_table import question_table

    model: Model
    if bundle:
        model = load_model(bundle, Settings().device)
        asked = list(model.questions())
    else:
        model, asked = _as_served(course)
    with console.status(f"Simulating practice on {len(asked):,} questions"):
        table = question_table(model, asked)
    sys.stdout.buffer.write(as_cells(table).write_csv().encode())


def _as_served(course_id: str) -> "tuple[Model, list[Question]]":
    from app.inference.estimates import caught_up
    from app.learning.refitting import active_model
    from app.learning.schedule import why_not_learning
    from app.registry.bundles import Bundles
    from app.settings import Settings
    from app.storage.catalogue.questions import all_without_text
    from models.interface import Question
    from models.live.model import Live

    with closing(course_database(course_id)) as database:
        _, model = active_model(database, Bundles(database, Settings()), Settings().device)
        if not database.read(why_not_learning, Settings()):
            model = Live(model, database.read(caught_up).estimates)
        rows = database.read(lambda connection: list(all_without_text(connection)))
    return model, [Question(row.question_id, row.skills) for row in rows]
