"""`ktserve import`."""

from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import console, database, print_json
from app.importing.overlap import Overlap


def import_(
    file: Annotated[Path, typer.Argument(help="A CSV with learner_id, question_id and correct.")],
    overlap: Annotated[
        Overlap | None,
        typer.Option(
            help="Whether rows that cannot be told from stored answers are the same answers or "
            "new ones. The import asks when it needs this."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Add a file's answers to the log. Those that are stored already count once."""
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    from app.importing.importer import import_answers
    from training.readers import read_file

    columns = ("{task.description}", BarColumn(), "{task.completed:,} rows", TimeElapsedColumn())
    with Progress(*columns, console=console) as bars:
        tasks = {"Reading": bars.add_task("Reading", total=None)}

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=total)
            bars.update(tasks[stage], completed=done)

        reading = read_file(file, datetime.now(UTC), partial(bars.advance, tasks["Reading"]))
        bars.update(tasks["Reading"], total=bars.tasks[0].completed)
        bars.stop_task(tasks["Reading"])
        with closing(database()) as opened:
            summary = import_answers(opened, reading, overlap, show)

    if as_json:
        print_json(summary._asdict())
        return
    print(f"Imported    {summary.imported:>11,}")
    print(f"Duplicates  {summary.duplicates:>11,}  (stored already, or repeated in the file)")
    print(f"Skipped     {summary.skipped:>11,}  (empty rows)")
    print(f"Learners    {summary.learners:>11,}")
    print(f"Questions   {summary.questions:>11,}")
    for note in summary.notes:
        console.print(note)
