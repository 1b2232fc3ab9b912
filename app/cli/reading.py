"""What the commands that read a file have in common: their options, and saying what was read."""

from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer
from pydantic import ValidationError
from pydantic.fields import FieldInfo

from app.cli.common import console
from ingest.read_options import Name, ReadOptions
from models.errors import UserError

if TYPE_CHECKING:
    from ingest.log import Log


def reads_a_file(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an option for each field of the model that is its `read_options`."""
    own = dict(signature(command).parameters)
    model: type[ReadOptions] = own.pop("read_options").annotation
    parameters = [
        *(parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in own.values()),
        *(_option(name, field) for name, field in model.model_fields.items()),
    ]

    @wraps(command)
    def run(**given: Any) -> None:
        values = {name: given.pop(name) for name in model.model_fields}
        try:
            options = model(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault["msg"].removeprefix("Value error, ")
            raise UserError(f"{_flag(str(fault['loc'][0]))}: {cause}.") from None
        command(**given, read_options=options)

    # Typer makes a command's options from these.
    run.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


def _option(name: str, field: FieldInfo) -> Parameter:
    option = typer.Option(
        _flag(name),
        help=field.description,
        metavar="FIELD=NAME" if name == "column" else None,
        rich_help_panel="Reading the file" if name in ReadOptions.model_fields else None,
    )
    # Typer cannot see through a type with constraints.
    kind = str | None if Name in get_args(field.annotation) else field.annotation
    annotation = Annotated[kind, option]  # type: ignore[valid-type]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=field.default, annotation=annotation)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def read_and_tell(file: Path, options: ReadOptions) -> "Log":
    from ingest.files import read_answers_in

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
