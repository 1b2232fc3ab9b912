"""`ktserve import`."""

from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import AsJson, console, database, print_json
from app.cli.reading import count_line, describe, reads_a_file
from app.importing.overlap import Overlap
from training.read_options import ReadOptions


@reads_a_file
def import_(
    file: Annotated[Path, typer.Argument(help="A file of answers, or a question bank.")],
    read_options: ReadOptions,
    overlap: Annotated[
        Overlap | None,
        typer.Option(
            help="Whether rows that cannot be told from stored answers are the same answers or "
            "new ones. The same answer takes the file's result. The import asks when it needs this."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would be imported, and store nothing.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Add a file's answers to the log, each once, or a question bank to the catalogue."""
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    from app.importing import catalogue
    from app.importing.importer import Summary, import_answers
    from app.importing.voiding import check_statements, follow_voidings
    from training.readers import read_file

    columns = ("{task.description}", BarColumn(), "{task.completed:,} rows", TimeElapsedColumn())
    with Progress(*columns, console=console) as bars:
        tasks = {"Reading": bars.add_task("Reading", total=None)}

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=total)
            bars.update(tasks[stage], completed=done)

        advance = partial(bars.advance, tasks["Reading"])
        reading = read_file(file, datetime.now(UTC), read_options, advance)
        bars.update(tasks["Reading"], total=bars.tasks[0].completed)
        bars.stop_task(tasks["Reading"])
        summary = Summary(0, 0, 0, 0)
        with closing(database()) as opened:
            withdrawn = check_statements(opened, reading)
            if len(reading.rows):
                summary = import_answers(opened, reading, overlap, show, dry_run=dry_run)
            elif not dry_run:
                catalogue.update(opened, reading.questions)
            if not dry_run:
                follow_voidings(opened, reading)

    understood = reading.understood()
    if as_json:
        print_json(summary._asdict() | {"withdrawn": withdrawn} | understood | {"dry_run": dry_run})
        return
    print(*describe(understood), sep="\n")
    if len(reading.rows):
        print(count_line("New" if dry_run else "Imported", summary.imported))
        print(count_line("Duplicates", summary.duplicates, "stored already, erased or repeated"))
    if summary.regraded:
        print(count_line("Regraded", summary.regraded, "stored with another result"))
    if summary.retimed:
        print(count_line("Retimed", summary.retimed, "stored in another zone or order of dates"))
    if withdrawn:
        print(count_line("Withdrawn", withdrawn, "stored answers that the file voids"))
    if dry_run:
        print("This was a dry run: nothing was stored.")
