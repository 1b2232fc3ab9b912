"""What the commands that read a file have in common: their options, and saying what was read."""

from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from zoneinfo import available_timezones

import typer

from app.cli.common import console
from models.errors import UserError
from training.read_options import DateOrder, ReadOptions, RowOrder, SkillRows

if TYPE_CHECKING:
    from training.log import Log


def _option(*names: str, help: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel="Reading the file", **more)


def _read_options(
    column: Annotated[
        list[str] | None,
        _option(
            metavar="FIELD=NAME",
            help="The column for a field, as in learner_id=Pupil. A+B joins two, and no name "
            "leaves the field out. Repeatable.",
        ),
    ] = None,
    timezone: Annotated[
        str | None,
        _option(help="For times that name no zone, as in Europe/Paris.", show_default="UTC"),
    ] = None,
    dates: Annotated[DateOrder | None, _option(help="How to read a date like 01/02/03.")] = None,
    row_order: Annotated[
        RowOrder | None, _option(help="How rows with the same time, or with none, are listed.")
    ] = None,
    skill_rows: Annotated[
        SkillRows | None,
        _option(help="Whether rows that differ only in their skill are one answer."),
    ] = None,
    skill_separator: Annotated[
        str | None, _option(help="What joins a cell's skills, besides |.")
    ] = None,
    pass_mark: Annotated[
        float | None,
        _option(help="The share of the maximum from which a score is right.", show_default="1"),
    ] = None,
    max_score: Annotated[
        float | None, _option(help="The maximum, if no column gives it.", show_default="1")
    ] = None,
    skill_model: Annotated[str | None, _option(help="Which of DataShop's KC models.")] = None,
    scaffolding: Annotated[
        bool, _option("--scaffolding", help="Keep ASSISTments' scaffolding problems.")
    ] = False,
    quiz: Annotated[
        str | None, _option(help="A Moodle quiz's name.", show_default="the file's")
    ] = None,
    sheet: Annotated[str | None, _option(help="Which sheet of a workbook.")] = None,
    skip_bad_rows: Annotated[
        bool, _option("--skip-bad-rows", help="Leave out rows with a bad cell, and go on.")
    ] = False,
) -> ReadOptions:
    pairs = [text.partition("=") for text in column or []]
    if not all(equals for _, equals, _ in pairs):
        raise UserError("--column takes FIELD=NAME, such as learner_id=Pupil.")
    if timezone is not None and timezone not in available_timezones():
        raise UserError(f"--timezone takes a zone such as Europe/Paris, and not {timezone!r}.")
    if pass_mark is not None and not 0 < pass_mark <= 1:
        raise UserError("--pass-mark takes a share above 0 and up to 1, such as 0.5.")
    if max_score is not None and not max_score > 0:
        raise UserError("--max-score takes a number above 0.")
    return ReadOptions(
        columns={field.strip(): name.strip() for field, _, name in pairs},
        timezone=timezone,
        dates=dates,
        row_order=row_order,
        skill_rows=skill_rows,
        skill_separator=skill_separator,
        pass_mark=pass_mark,
        max_score=max_score,
        skill_model=skill_model,
        scaffolding=scaffolding,
        quiz=quiz,
        sheet=sheet,
        skip_bad_rows=skip_bad_rows,
    )


def reads_a_file(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options above, which it gets as one argument, `read_options`."""
    shared = signature(_read_options).parameters
    own = [p for p in signature(command).parameters.values() if p.name != "read_options"]
    parameters = [p.replace(kind=Parameter.KEYWORD_ONLY) for p in (*own, *shared.values())]

    @wraps(command)
    def run(**given: Any) -> None:
        options = _read_options(**{name: given.pop(name) for name in shared})
        command(**given, read_options=options)

    # Typer makes a command's options from these.
    run.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


def read_and_tell(file: Path, options: ReadOptions) -> "Log":
    from training.readers import read_answers_in

    reading = read_answers_in(file, options)
    say_understood(reading.understood())
    return reading.log()


def say_understood(understood: Mapping[str, Any]) -> None:
    for line in describe(understood):
        console.print(line)


def describe(understood: Mapping[str, Any]) -> Iterator[str]:
    yield f"Format      {understood['format']}"
    if columns := understood["columns"]:
        pairs = (field if name == field else f"{field}={name}" for field, name in columns.items())
        yield f"Columns     {', '.join(pairs)}"
    if understood["answers"]:
        yield count_line("Answers", understood["answers"], f"{understood['right']:,} right")
        yield count_line("Learners", understood["learners"])
    yield count_line("Questions", understood["questions"])
    yield count_line("Skills", understood["skills"])
    if understood["merged"]:
        yield count_line("Merged", understood["merged"], "rows that only add a skill")
    if understood["repeated"]:
        yield count_line("Repeated", understood["repeated"], "rows that repeat an earlier one")
    for reason, rows in understood["skipped_why"].items():
        yield count_line("Skipped", rows, reason)
    yield from understood["notes"]


def count_line(label: str, number: int, remark: str = "") -> str:
    return f"{label:<12}{number:>11,}" + (f"  ({remark})" if remark else "")
