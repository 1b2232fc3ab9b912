"""How a reader says what is wrong with a file, and where."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from models.errors import UserError

_SHOWN = 5


class FileError(UserError):
    """A file cannot be read, or not without a guess."""


class Rule(NamedTuple):
    """A fault that a cell of `column` has where `broken` is true."""

    column: str
    broken: pl.Expr
    cause: str


def check(cells: pl.DataFrame, rules: Iterable[Rule]) -> None:
    """Raise for the first few cells that break a rule, each with the first rule that it breaks."""
    faults: dict[tuple[int, str], str] = {}
    for column, broken, cause in rules:
        for line, value in cells.filter(broken).select("line", column).head(_SHOWN).iter_rows():
            shown = "the cell" if value is None else quoted(value)
            faults.setdefault((line, column), f"line {line}, column {column}: {shown} {cause}.")
    if faults:
        raise FileError("\n".join(faults[place] for place in sorted(faults)[:_SHOWN]))


def quoted(text: str) -> str:
    """A file's text, safe to show in a terminal."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
