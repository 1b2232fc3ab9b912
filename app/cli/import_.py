"""`ktserve import`."""

import gc
import shlex
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.common import AsJson, CourseId, console, course_database, print_json
from app.cli.reading import count_line, describe, reads_a_file
from app.storage.default_course import DEFAULT_COURSE
from app.transfer.importing.options import ImportOptions

if TYPE_CHECKING:
    from app.transfer.importing.checking import Progress

_CHANGES = {
    "regraded": ("To regrade", "stored with another result"),
    "retimed": ("To retime", "stored in another zone or order of dates"),
    "withdrawn": ("To withdraw", "stored answers that the file voids"),
}


@reads_a_file
def import_(
    file: Annotated[Path, typer.Argument(help="A file of answers, questions or skills.")],
    read_options: ImportOptions,
    as_json: AsJson = False,
    course: CourseId = DEFAULT_COURSE,
) -> None:
    """Add a file's answers to the log, each once, or its questions or skills to the catalogue."""
    from app.settings import Settings
    from app.transfer.importing.file import import_file

    gc.freeze()  # The collector would otherwise go through every module again and again.
    with closing(course_database(course)) as opened, _progress_bars() as show:
        report = import_file(opened, Settings(), file, read_options, show)
    if as_json:
        print_json(report)
    else:
        print(*describe(report), *_describe_stored(report, course), sep="\n")


@contextmanager
def _progress_bars() -> Iterator["Progress"]:
    """One for each stage."""
    from rich.progress import BarColumn, Progress, Task, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), "{task.completed:,} rows", TimeElapsedColumn())
    with Progress(*columns, console=console) as bars:
        bars.add_task("Reading", total=None)

        def finish(task: Task) -> None:
            bars.update(task.id, total=task.completed)

        def show(stage: str, done: int, total: int | None) -> None:
            if stage != bars.tasks[-1].description:
                finish(bars.tasks[-1])
                bars.add_task(stage, total=total)
            bars.update(bars.tasks[-1].id, completed=done)

        yield show
        finish(bars.tasks[-1])


def _describe_stored(report: Mapping[str, Any], course: str) -> Iterator[str]:
    if report["answers"]:
        yield count_line("New" if report["dry_run"] else "Imported", report["imported"])
        yield count_line("Duplicates", report["duplicates"], "stored already, erased or repeated")
    if report["names"]:
        yield count_line("To name" if report["dry_run"] else "Named", report["names"], "learners")
    if report["names_left_out"]:
        yield count_line("Names", report["names_left_out"], "left out; --names stores them")
    for name, (planned, remark) in _CHANGES.items():
        if report[name]:
            label = planned if report["dry_run"] else name.capitalize()
            yield count_line(label, report[name], remark)
    if first := report.get("first_answers"):
        yield "The first answers, as they were read:"
        yield from _in_columns([("learner", "question", "result", "time"), *map(_cells, first)])
    if "warning" in report:
        yield f"Warning: {report['warning']}"
    if report["dry_run"]:
        yield "This was a dry run: nothing was stored."
    else:
        option = "" if course == DEFAULT_COURSE else f" --course {shlex.quote(course)}"
        yield f"To take it back: ktserve imports undo {report['import_id']}{option}"


def _cells(answer: Mapping[str, Any]) -> tuple[str, ...]:
    result = "right" if answer["correct"] else "wrong"
    if answer["score"] is not None:
        result += f" ({answer['score']:.0%})"
    ids = (answer["learner_id"], answer["question_id"])
    printable = (text if text.isprintable() else repr(text) for text in ids)
    return *printable, result, answer["timestamp"] or "none"


def _in_columns(rows: list[tuple[str, ...]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
